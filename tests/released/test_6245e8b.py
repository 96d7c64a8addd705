"""What commit 6245e8b stored still opens, whole. Never edit these tests."""

import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from transformers import AutoModel

import modeling_mil
from modeling_mil.store import tables
from modeling_mil.store.accounts import SignIns, list_reviewers
from modeling_mil.store.database import Database
from modeling_mil.store.labels import feed, sampled
from modeling_mil.store.sources import read_decisions
from tests import toys
from tests.store.queues import cards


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


def test_decisions_match_their_messages():
    located, unmatched = read_decisions(["decisions.jsonl"]).locate(bags())
    assert sorted(own["label"] for of_bag in located.values() for own in of_bag.values()) == [0, 1]
    assert unmatched == []


def test_a_queue_keeps_its_accounts_reports_sample_decisions_and_cursors(mil):
    database = Database("queue.db")
    assert list_reviewers(database) == [("ann", True), ("bo", False)]
    sign_ins = SignIns(database, "")
    lead = sign_ins.reviewer(sign_ins.start(Path("key.txt").read_text(encoding="utf-8"), "", "here"))
    assert [card["reports"] for card in cards(database, view="reports")] == [{"insult": 2, "spam": 1}]
    assert sorted(str(own["label"]) for own in sampled(database)) == ["0", "1", "None", "None"]

    before = json.loads(Path("feed.json").read_bytes())
    found, cursor = feed(database, "", 9)
    assert [{name: own[name] for name in before["decisions"][0]} for own in found] == before["decisions"]
    assert cursor == before["next"] and feed(database, cursor, 9) == ([], cursor)

    listed = cards(database)
    assert len({card["id"] for card in listed}) == len(listed)
    assert lead.conversations()["totals"]["open"] == len(cards(database, "open")) > 0
    mil("review", "saved.jsonl", "--queue", "queue.db")
    assert cards(database) == listed


def test_the_migrations_make_todays_tables(queue):
    for database in (Database(queue), Database("queue.db")):
        with database.reading() as connection:
            context = MigrationContext.configure(connection, opts={"compare_type": False})
            assert compare_metadata(context, tables.metadata) == []
            assert connection.scalar(sa.select(sa.func.count()).select_from(tables.queue)) == 1
        database.engine.dispose()
