"""What commit 419169b stored still opens, whole. Never edit these tests."""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoModel

import modeling_mil
from modeling_mil.store import migrations
from modeling_mil.store.database import Database
from modeling_mil.store.deciding import Reviewer
from modeling_mil.store.labels import events
from tests import toys
from tests.store.queues import cards, listed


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


def assert_whole(database):
    assert [(own["reviewer"], own["action"], own["label"]) for own in events(database, 0, 9)] == [
        ("ann", "decide", 1),
        ("bo", "decide", 0),
        ("bo", "undo", 1),
        ("bo", "decide", 0),
    ]
    assert {
        card["id"]: [(message["text"], message["label"]) for message in card["instances"]]
        for card in cards(database)
    } == {
        "ids": [("nice shot", None), ("you clown", 1), ("fool", None)],
        "authors": [("you fool", 0), ("hi", None), ("you fool", None)],
        "erased": [("(erased)", None)],
        "open": [("the clown", None)],
    }
    assert set(listed(database, "open")) == {"ids", "authors", "open"}
    totals = Reviewer(database, "ann").conversations()["totals"]
    assert [totals[name] for name in ("open", "confirmed", "dismissed", "agreed")] == [3, 1, 1, 1]


def test_a_queue_migrates_and_the_same_export_adds_nothing(mil):
    assert_whole(Database("queue.db"))
    assert "4 were there already" in mil("review", "saved.jsonl", "--queue", "queue.db").err
    assert_whole(Database("queue.db"))


def test_an_interrupted_migration_loses_nothing(monkeypatch):
    before = Path("queue.db").read_bytes()
    upgrade = migrations.upgrade

    def interrupted(connection):
        upgrade(connection)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrations, "upgrade", interrupted)
        Database("queue.db")
    assert Path("queue.db").read_bytes() == before
    assert_whole(Database("queue.db"))
