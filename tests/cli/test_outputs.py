"""No command harms what it reads, shares an output with another run, or loses a file when it fails."""

import json
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import Mock

import pytest

import modeling_mil
from modeling_mil.atomic import claimed, staged
from modeling_mil.cli import train_flags
from tests import toys


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@contextmanager
def held_by_another_run(output, **settings):
    with ThreadPoolExecutor(1) as other, ExitStack() as stack:
        other.submit(stack.enter_context, claimed(Path(output), **settings)).result()
        yield
        other.submit(stack.close).result()


@pytest.mark.parametrize(
    "command",
    [
        "predict ex --output ex/flagged.csv",
        "predict ex --output ex/bags.jsonl",
        "predict ex/bags.jsonl --output link.jsonl",
        "predict ex --skip_ids ids.csv --output ids.csv",
        "evaluate ex/bags.jsonl --labels_file labels.json --output labels.json",
        "evaluate ex/bags.jsonl --output model/config.json",
        "mentions --output model/tokenizer.json",
        "train --train_file ex --output_dir ex/model",
        "train --train_file ex --output_dir .",
    ],
)
def test_no_command_writes_to_what_it_reads(mil, model_dir, command):
    shutil.copytree(model_dir, "model", ignore=shutil.ignore_patterns("checkpoint-*"))
    Path("ex").mkdir()
    toys.write_jsonl("ex/bags.jsonl", toys.planted_bags(8))
    Path("link.jsonl").symlink_to("ex/bags.jsonl")
    for name in ("ids.csv", "labels.json", "README.md"):
        Path(name).write_text("b0-1\n", encoding="utf-8")
    before = snapshot()
    flag = "--model_name_or_path" if command.startswith("train") else "--model"
    message = mil(*command.split(), flag, "model", code=2).err
    assert "input" in message or "overwrite" in message
    assert snapshot() == before


def test_figures_may_go_beside_the_model_and_a_page_beside_the_data(mil, model_dir):
    shutil.copytree(model_dir, "model")
    Path("ex").mkdir()
    toys.write_jsonl("ex/bags.jsonl", toys.planted_bags(8))
    mil("evaluate", "ex", "--model", "model", "--output", "model/metrics.json")
    assert json.loads(Path("model/metrics.json").read_bytes())["bags"] == 8
    mil("predict", "ex", "--model", "model", "--output", "ex/page.html")


def test_a_second_run_on_one_output_is_refused(mil, model_dir, train_file, train_command):
    commands = {
        "out.csv": ["predict", train_file, "--model", model_dir, "--output", "out.csv"],
        "fast": ["export", model_dir, "--output_dir", "fast"],
        "trained": [*train_command, "--max_steps", 1, "--output_dir", "trained"],
    }
    for output, command in commands.items():
        with held_by_another_run(output, in_place=output == "trained"):
            assert "Another run is writing" in mil(*command, code=2).err
        mil(*command)
    assert not list(Path().rglob("*.lock"))


def test_a_stop_between_the_two_renames_keeps_the_old_folder(monkeypatch):
    Path("folder").mkdir()
    Path("folder/old").touch()
    replace = Path.replace

    def stopping(path, target):
        if (path / "new").exists():
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", stopping)
    with pytest.raises(KeyboardInterrupt), staged(Path("folder")) as draft:
        draft.mkdir()
        (draft / "new").touch()
    assert list(Path().rglob("*")) == [Path("folder"), Path("folder/old")]


def test_every_saved_file_follows_the_umask(mil):
    before = os.umask(0o027)
    try:
        toys.new_model().save_pretrained("model")
        mil("export", "model", "--output_dir", "fast", "--precision", "fp32")
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in snapshot()} == {0o640}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_stdout(mil, model_dir, train_file):
    mil("export", model_dir, "--output_dir", "fast")
    script = (
        "import os, sys; os.dup2(os.open('/dev/full', os.O_WRONLY), 1); from modeling_mil import "
        "cli; sys.exit(cli.main())"
    )
    done = toys.python("-c", script, "predict", train_file, "--model", "fast", "--quiet", check=False)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "No space" in done.stderr


def test_a_full_disk_leaves_the_earlier_output_whole(mil, model_dir, train_file, train_command, monkeypatch):
    Path("out.csv").write_text("earlier", encoding="utf-8")
    monkeypatch.setattr("csv.writer", Mock(side_effect=OSError(28, "No space left on device")))
    assert "Free some" in mil("predict", train_file, "--model", model_dir, "--output", "out.csv", code=2).err
    assert Path("out.csv").read_text(encoding="utf-8") == "earlier"
    monkeypatch.setattr(
        "torch.save", Mock(side_effect=RuntimeError("PytorchStreamWriter failed writing file data/0"))
    )
    assert "Free some" in mil(*train_command, "--max_steps", 1, code=2).err


def test_quiet_leaves_the_data_alone(mil, model_dir, train_file, train_command):
    command = ["predict", train_file, "--model", model_dir]
    quiet = mil(*command, "--quiet")
    assert (quiet.out, quiet.err) == (mil(*command).out, "")
    assert mil(*train_command, "--max_steps", 1, "--quiet").err == ""


def test_the_version(mil):
    assert mil("--version").out == f"modeling-mil {modeling_mil.__version__}\n"


def test_the_short_help_of_train_names_real_flags_and_the_long_one_has_the_rest(mil, capsys):
    texts = []
    for flag in ("--help", "--help_all"):
        with pytest.raises(SystemExit, match="0"):
            mil("train", flag)
        texts.append(capsys.readouterr().out)
    named = {word.strip(",`") for word in texts[0].split() if word.startswith("--")}
    known = {flag for action in train_flags.TrainParser()._actions for flag in action.option_strings}
    assert len(texts[0].splitlines()) <= 60 and named - known == {"--quiet"}
    assert "--adam_beta1" in texts[1] and "--adam_beta1" not in texts[0]


def test_flags_keep_the_spellings_of_transformers(mil, model_dir, train_file):
    expected = mil("predict", train_file, "--model", model_dir, "--batch_size", 3).out
    assert mil("predict", "--use-cpu", train_file, "--model", model_dir, "--batch-size=3").out == expected
    switched = ["--file_per_bag", "False", "--use_cpu=true", "--exclude_text", "xx", "yy"]
    assert mil("predict", train_file, "--model", model_dir, "--batch_size", 3, *switched).out == expected
