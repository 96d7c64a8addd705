from pathlib import Path

import pytest
from huggingface_hub import constants

from modeling_mil.cli import COMMANDS
from tests import toys

GOOD = '{"texts": ["hi"], "label": 0}\n'


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        (None, [], ["no file or folder bags.jsonl"]),
        ("", [], ["bags.jsonl holds no conversations"]),
        (GOOD + '{"texts": ["hi"\n', [], ["bags.jsonl, line 2", "not valid JSON"]),
        (GOOD + '\n{"texts": [], "label": 1}\n', [], ["line 3", "empty"]),
        ('{"texts": [], "label": 1}\n', [], ["line 1", "empty"]),
        (GOOD + '{"texts": "hi", "label": 1}\n', [], ["line 2", "must be a list"]),
        (GOOD + '{"label": 1}\n', [], ["line 2", "'texts' is missing"]),
        (GOOD + '{"texts": ["a"], "label": 2}\n', [], ["line 2", "unknown label"]),
        (GOOD + '{"texts": ["a"], "label": 1, "instance_labels": [0, 1]}\n', [], ["line 2", "1 texts but 2"]),
        (GOOD + '{"texts": ["a"]}\n', [], ["no label"]),
        (GOOD * 9, [], ["one class"]),
        (GOOD, ["--fusion", "nope"], ["'nope'", "score_noisy_or"]),
        (GOOD, ["--no_such_flag", "1"], ["--no_such_flag"]),
        (GOOD, ["--positive_weight", "-1"], ["--positive_weight"]),
        (GOOD, ["--target_recall", "2"], ["--target_recall"]),
        (GOOD, ["--resume_from_checkpoint", "nowhere"], ["no whole checkpoint"]),
        ((GOOD + GOOD.replace("0", "1")) * 3, ["--fusion", "supervised"], ["message labels"]),
        ((GOOD + GOOD.replace("0", "1")) * 3, ["--fusion_settings", "lam=1"], ["JSON object"]),
    ],
)
def test_training_stops_before_any_work(mil, train_command, content, flags, words):
    if content is not None:
        Path("bags.jsonl").write_text(content, encoding="utf-8")
    message = mil(*train_command, "--train_file", "bags.jsonl", *flags, code=2).err.splitlines()[-1]
    assert all(word in message for word in words), message
    assert not Path("runs").exists()


def test_a_model_is_not_overwritten(mil, train_command, model_dir):
    before = (model_dir / "model.safetensors").read_bytes()
    assert "already holds a model" in mil(*train_command, "--output_dir", model_dir, code=2).err
    assert (model_dir / "model.safetensors").read_bytes() == before


def test_an_encoder_that_cannot_be_downloaded(mil, train_command, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "Could not load or download" in mil(*train_command, "--model_name_or_path", "no/such", code=2).err


def test_scoring_refuses_what_would_mislead_or_destroy(mil, encoder_dir, model_dir):
    file = toys.write_jsonl("bags.jsonl", [{"texts": ["hi"]}])
    assert "not a trained model" in mil("predict", file, "--model", encoder_dir, code=2).err
    assert "is the input" in mil("predict", file, "--model", model_dir, "--output", file, code=2).err
    assert ".parquet" in mil("predict", file, "--model", model_dir, "--output", "out.doc", code=2).err
    assert "no labels" in mil("evaluate", file, "--model", model_dir, code=2).err


def test_the_script_exits_2_with_no_traceback():
    done = toys.python(toys.ROOT / "train.py", "--train_file", "absent.jsonl", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "mil train: error: There is no file or folder absent.jsonl. Check the path.\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help(mil, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        mil(command, "--help")
    assert capsys.readouterr().out.startswith(f"usage: mil {command}")
