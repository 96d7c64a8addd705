"""What commit 6245e8b stored still opens, whole. Never edit these tests."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoModel

import modeling_mil
from tests import toys


@pytest.fixture(autouse=True)
def stored(own_folder):
    shutil.unpack_archive(Path(__file__).with_name("6245e8b.zip"), ".")


def bags():
    return toys.read_jsonl(Path("bags.jsonl").read_text(encoding="utf-8"))


def test_an_adapted_model_and_its_export_give_their_scores():
    expected = json.loads(Path("predictions.json").read_bytes())
    for name, found, tolerance in (
        ("model", modeling_mil.load("model", precision="fp32").predict(bags()), 1e-4),
        ("model", AutoModel.from_pretrained("model").predict(bags(), precision="fp32"), 1e-4),
        ("export", modeling_mil.load("export").predict(bags()), 0.02),
    ):
        assert toys.scores(found) == pytest.approx(toys.scores(expected[name]), abs=tolerance)
        for old, new in zip(expected[name], found, strict=True):
            for before, after in zip(old["instances"], new["instances"], strict=True):
                assert after["flagged"] == before["flagged"]
                assert after["categories"] == pytest.approx(before["categories"], abs=tolerance)


def test_a_sample_gives_its_figures(mil):
    mil("audit", "sample.csv", "--model", "model", "--output", "now.json")
    before, after = (json.loads(Path(name).read_bytes()) for name in ("audit.json", "now.json"))
    for name in ("prevalence", "precision", "recall"):
        assert after[name] == pytest.approx(before[name], abs=0.02)


def test_decisions_match_their_messages(mil):
    command = ["review", "saved.jsonl", "--skip_decided", "decisions.jsonl", "--output", "page.html"]
    assert "match no message" not in mil(*command).err
    other = toys.write_jsonl("other.jsonl", [{"id": "other", "texts": ["a text that nobody decided"]}])
    log = mil("predict", other, "--model", "export", "--skip_decided", "decisions.jsonl").err
    assert "2 of the 2 decisions match no message" in log


def test_a_queue_keeps_its_accounts_and_its_log(mil):
    assert mil("reviewers", "list", "--queue", "queue.db").out == "ann\tlead\nbo\treviewer\n"
    mil("review", "--queue", "queue.db", "--output", "log.jsonl")
    log = toys.read_jsonl(Path("log.jsonl").read_text(encoding="utf-8"))
    before = json.loads(Path("feed.json").read_bytes())["decisions"]
    assert [{name: entry[name] for name in before[0]} for entry in log] == before
