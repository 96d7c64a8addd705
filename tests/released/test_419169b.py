"""What commit 419169b stored still opens, whole. Never edit these tests."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoModel

import modeling_mil
from tests import toys


@pytest.fixture(autouse=True)
def stored(own_folder):
    shutil.unpack_archive(Path(__file__).with_name("419169b.zip"), ".")


@pytest.mark.parametrize("name", ["model", "export"])
def test_a_model_with_categories_gives_its_scores(name):
    bags = toys.read_jsonl(Path("bags.jsonl").read_text(encoding="utf-8"))
    expected = json.loads(Path("predictions.json").read_bytes())[name]
    found = modeling_mil.load(name).predict(bags)
    assert toys.scores(found) == pytest.approx(toys.scores(expected), abs=0.02)
    for old, new in zip(expected, found, strict=True):
        for before, after in zip(old["instances"], new["instances"], strict=True):
            assert (after["flagged"], after["category_flags"]) == (
                before["flagged"],
                before["category_flags"],
            )
    assert toys.scores(AutoModel.from_pretrained("model").predict(bags)) == pytest.approx(
        toys.scores(expected), abs=0.02
    )


def test_a_queue_keeps_its_log_and_its_conversations(mil):
    assert "4 were there already" in mil("review", "saved.jsonl", "--queue", "queue.db").err
    mil("review", "--queue", "queue.db", "--output", "log.jsonl")
    log = toys.read_jsonl(Path("log.jsonl").read_text(encoding="utf-8"))
    assert [(entry["reviewer"], entry["action"], entry["label"]) for entry in log] == [
        ("ann", "decide", 1),
        ("bo", "decide", 0),
        ("bo", "undo", 1),
        ("bo", "decide", 0),
    ]
