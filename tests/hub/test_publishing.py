import json
import os
import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import datasets
import pytest
from huggingface_hub import HfApi, ModelCard, constants
from huggingface_hub.errors import OfflineModeIsEnabled
from transformers import AutoModel

import modeling_mil
from tests import toys
from tests.hub.stand_in import READ_TOKEN, WRITE_TOKEN, Repo, StandInHub

READ_BACK = """
import json
import datasets, modeling_mil
from transformers import AutoModel, pipeline
datasets.config.USE_PARQUET_EXPORT = False  # that would ask another host
bags = datasets.load_dataset("me/bags")["test"]
pipe = pipeline("multi-instance-classification", model="me/model")
local = AutoModel.from_pretrained("me/model")
remote = AutoModel.from_pretrained("me/model", trust_remote_code=True)
print(json.dumps([list(bags), local.predict(bags), list(pipe(bags)), remote.predict(bags)]))
"""


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = StandInHub()
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
    for name, value in {
        "HF_ENDPOINT": server.url,
        "HF_TOKEN": WRITE_TOKEN,
        "HF_HOME": tmp_path / "home",
    }.items():
        monkeypatch.setenv(name, str(value))
    yield server
    server.shutdown()
    server.server_close()


def test_what_is_pushed_reads_back_equal(hub, mil, model_dir, toy_sources):
    mil("build", "olid_bags")
    mil("push", "olid_bags", "me/bags")
    toys.python(toys.ROOT / "push_to_hub.py", model_dir, "me/model")
    assert {name: (repo.commits, repo.private) for name, repo in hub.repos.items()} == {
        "me/model": (1, False),
        "me/bags": (1, True),
    }
    bags = list(datasets.load_dataset("olid_bags")["test"])
    expected = AutoModel.from_pretrained(model_dir).predict(bags)
    assert json.loads(toys.python("-c", READ_BACK, env=os.environ).stdout) == [
        bags,
        expected,
        expected,
        expected,
    ]


def test_a_dry_run_lists_the_model_alone_and_sends_nothing(hub, mil, model_dir):
    shutil.copytree(model_dir, "model")
    for stray in ("training_args.bin", "optimizer.pt", "messages.json", "reported.txt"):
        Path("model", stray).touch()
    listed = mil("push", "model", "me/model", "--dry_run").out.split()
    assert {name for name in listed if not name.endswith(".py")} == {
        *("README.md", "config.json", "model.safetensors"),
        *("processor_config.json", "tokenizer.json", "tokenizer_config.json"),
    }
    assert hub.repos == {}


def test_trainers_push_equals_ours_and_keeps_no_token(hub, mil, train_command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("HF_TOKEN")
        flags = [
            "--push_to_hub",
            "--hub_model_id",
            "me/first",
            "--hub_token",
            WRITE_TOKEN,
            "--log_level",
            "info",
        ]
        trained = mil(*train_command, "--output_dir", "out", *flags)
    mil("push", "out", "me/second")
    first, second = (hub.repos[name].branches["main"] for name in ("me/first", "me/second"))
    assert first == {name: content.replace(b"me/second", b"me/first") for name, content in second.items()}
    assert hub.repos["me/first"].commits == 1 and b'from_pretrained("me/first"' in first["README.md"]
    saved = b"".join(path.read_bytes() for path in Path("out").rglob("*") if path.is_file())
    assert WRITE_TOKEN.encode() not in saved + (trained.out + trained.err).encode()


def test_a_private_push_to_a_new_branch(hub, mil, model_dir):
    mil("push", model_dir, "me/model", "--private", "--revision", "trial")
    repo = hub.repos["me/model"]
    assert repo.private and repo.branches["main"] == {}
    assert repo.branches["trial"]["model.safetensors"] == (model_dir / "model.safetensors").read_bytes()


def test_a_dataset_goes_public_only_when_asked_and_replaces_its_old_rows(hub, mil, toy_sources):
    hub.repos["me/bags"] = Repo(private=False)
    mil("build", "olid_bags")
    assert "--public" in mil("push", "olid_bags", "me/bags", code=2).err
    assert hub.repos["me/bags"].commits == 0
    for draw in (0, 1):
        mil("build", "olid_bags", "--draw", draw)
        mil("push", "olid_bags", "me/bags", "--public")
    assert sorted(hub.repos["me/bags"].branches["main"]) == [
        "README.md",
        *sorted(f"data/{p.name}" for p in Path("olid_bags/data").iterdir()),
    ]


@pytest.mark.parametrize(
    ("token", "drop_at", "cure"),
    [
        ("", None, "hf auth login"),
        (READ_TOKEN, None, "no right to write"),
        (WRITE_TOKEN, "/commit/", "connection"),
    ],
)
def test_a_failed_push_says_why(hub, mil, model_dir, monkeypatch, token, drop_at, cure):
    monkeypatch.setenv("HF_TOKEN", token)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
    hub.drop_at = drop_at
    message = mil("push", model_dir, "me/model", code=2).err
    assert cure in message and "hf_stand_in" not in message
    assert not any(repo.commits for repo in hub.repos.values())


def test_the_model_card(model_dir, train_file, capsys):
    card = ModelCard.load(model_dir / "README.md")
    validation = json.loads((model_dir / "train_results.json").read_bytes())["validation"]
    assert {r.metric_type: r.metric_value for r in card.data.eval_results}["bag_f1"] == round(
        validation["bag_f1"], 4
    )
    model = AutoModel.from_pretrained(model_dir)
    assert (
        f"| {model.config.instance_threshold:.4g} |" in card.text
        and model.config.threshold_source in card.text
    )
    texts = [text for bag in toys.read_jsonl(train_file.read_text(encoding="utf-8")) for text in bag["texts"]]
    assert not any(text in card.text for text in texts if len(text.split()) > 2)
    example = re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1]
    printed = toys.python("-c", example).stdout
    assert printed.strip() == str(model.predict([["nice shot", "you clown"], ["see you tomorrow"]]))


@pytest.mark.parametrize(
    ("status", "cure"), [(400, "README.md"), (413, "too large"), (409, "Try again later")]
)
def test_a_refused_push_says_what_to_change(hub, mil, model_dir, status, cure):
    hub.commit_status = status
    assert cure in mil("push", model_dir, "me/model", code=2).err


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        (type("XetAuthenticationError", (Exception,), {})(WRITE_TOKEN), "hf auth login"),
        (ConnectionError(), "Check the network"),
        (RuntimeError(WRITE_TOKEN), "HF_HUB_DISABLE_XET"),
        (OfflineModeIsEnabled(), "HF_HUB_OFFLINE"),
        (ValueError("Invalid metadata"), "README.md"),
    ],
)
def test_each_of_the_clients_errors_has_its_own_cure(hub, mil, model_dir, monkeypatch, error, cure):
    monkeypatch.setattr(HfApi, "create_commit", Mock(side_effect=error))
    [line] = [line for line in mil("push", model_dir, "me/model", code=2).err.splitlines() if "error" in line]
    assert cure in line and WRITE_TOKEN not in line


def test_a_read_token_is_found_out_before_training(hub, mil, train_command, monkeypatch):
    hub.repos["me/model"] = Repo(private=False)
    monkeypatch.setenv("HF_TOKEN", READ_TOKEN)
    refused = mil(
        *train_command, "--push_to_hub", "--hub_model_id", "me/model", "--output_dir", "out", code=2
    )
    assert "no right to write" in refused.err and not Path("out").exists()


def test_a_hub_id_loads_as_its_folder_does(hub, mil, model_dir, monkeypatch, tmp_path):
    mil("push", model_dir, "me/model")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    bags = toys.planted_bags(3)
    assert modeling_mil.load("me/model").predict(bags) == modeling_mil.load(model_dir).predict(bags)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("CAS service error"), "CAS service error"),
        (OSError(28, "No space left on device"), "No space is left"),
    ],
)
def test_a_failed_download_gives_its_true_cause(mil, train_file, monkeypatch, error, cause):
    monkeypatch.setattr("huggingface_hub.snapshot_download", Mock(side_effect=error))
    assert cause in mil("predict", train_file, "--model", "me/model", code=2).err
