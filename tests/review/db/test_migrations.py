"""What the migrations make of released queues, seen from inside."""

import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from modeling_mil.review.db import migrations, tables
from modeling_mil.review.db.accounts import SignIns, list_reviewers
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.labels import events, feed, sampled
from tests import toys
from tests.review.db.queues import cards, listed

RELEASED = Path(toys.__file__).with_name("released")


@pytest.fixture
def format_1():
    shutil.unpack_archive(RELEASED / "419169b.zip", ".")


@pytest.fixture
def format_2():
    shutil.unpack_archive(RELEASED / "6245e8b.zip", ".")


def assert_whole(database):
    assert [(event["reviewer"], event["action"], event["label"]) for event in events(database, 0, 9)] == [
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


@pytest.mark.usefixtures("format_1")
def test_a_queue_migrates_and_the_same_export_adds_nothing(mil):
    assert_whole(Database("queue.db"))
    assert "4 were there already" in mil("review", "saved.jsonl", "--queue", "queue.db").err
    assert_whole(Database("queue.db"))


@pytest.mark.usefixtures("format_1")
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


@pytest.mark.usefixtures("format_2")
def test_a_queue_keeps_its_accounts_reports_sample_decisions_and_cursors(mil):
    database = Database("queue.db")
    assert list_reviewers(database) == [("ann", True), ("bo", False)]
    sign_ins = SignIns(database, "")
    lead = sign_ins.reviewer(sign_ins.start(Path("key.txt").read_text(encoding="utf-8"), "", "here"))
    assert [card["reports"] for card in cards(database, view="reports")] == [{"insult": 2, "spam": 1}]
    assert sorted(str(row["label"]) for row in sampled(database)) == ["0", "1", "None", "None"]

    before = json.loads(Path("feed.json").read_bytes())
    found, cursor = feed(database, "", 9)
    assert [{name: entry[name] for name in before["decisions"][0]} for entry in found] == before["decisions"]
    assert cursor == before["next"] and feed(database, cursor, 9) == ([], cursor)

    listed = cards(database)
    assert len({card["id"] for card in listed}) == len(listed)
    assert lead.conversations()["totals"]["open"] == len(cards(database, "open")) > 0
    mil("review", "saved.jsonl", "--queue", "queue.db")
    assert cards(database) == listed


@pytest.mark.usefixtures("format_2")
def test_the_migrations_make_todays_tables(queue):
    for database in (Database(queue), Database("queue.db")):
        with database.reading() as connection:
            context = MigrationContext.configure(connection, opts={"compare_type": False})
            assert compare_metadata(context, tables.metadata) == []
            assert connection.scalar(sa.select(sa.func.count()).select_from(tables.queue)) == 1
        database.engine.dispose()
