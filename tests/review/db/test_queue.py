import contextlib
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sa

from modeling_mil.errors import InputError
from modeling_mil.review.conversations import for_review
from modeling_mil.review.db import accounts, decisions, erasure, tables
from modeling_mil.review.db.arrivals import Arrival
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Conflict, Reviewer
from modeling_mil.review.db.figures import work_figures
from modeling_mil.review.db.ingest import add_all
from modeling_mil.review.db.labels import events, queued_bags, standing_decisions
from tests import toys
from tests.review.db.queues import cards, drawn, listed, post, said, shown
from tests.review.test_page import prediction


def test_new_messages_join_their_conversation_and_filters_find_them(database):
    outcomes = [
        post(database, name, said("hi", score, id=1))
        for name, score in zip("abc", (0.9, 0.8, 0.1), strict=True)
    ]
    assert outcomes == ["added", "added", "clear"]
    Reviewer(database, "ann").decide("t", 1, 0, 1)
    assert (listed(database, "open"), listed(database, "decided")) == (["b"], ["a"])
    threat = said("Du BÖSER 100%", 0.7, id=3, author="Bo", category_flags=["threat"])
    assert post(database, "a", said("hi", id=1), said("ok", 0.1, id=2, author="cy"), threat) == "merged"
    assert listed(database, "open") == ["b", "a"]
    finding = [{"category": "threat"}, {"author": "bO"}, {"search": "böser"}, {"search": "%"}]
    missing = [{"author": "b"}, {"author": "cy", "category": "threat"}, {"search": "_"}]
    assert all(set(listed(database, **entry)) == {"a"} for entry in finding)
    assert not any(listed(database, **entry) for entry in missing)


def test_postgresql_knows_the_size_of_its_tables_after_many_arrivals(postgresql):
    """Without that, it reads every message for each save."""
    database = Database(postgresql.new_database())
    add_all(database, (Arrival(for_review(prediction(str(number), 0.9, 0.8))) for number in range(7)))
    with database.reading() as connection:
        known = dict(connection.exec_driver_sql("SELECT relname, reltuples FROM pg_class").all())
    database.engine.dispose()
    assert [known[name] for name in ("cards", "marks", "messages")] == [7, 14, 14]


def test_repeated_and_edited_abuse_reopens_its_conversation(database):
    post(database, "a", said("you clown", author="ann"))
    post(database, "b", said("you clown", id="m"))
    for number in (1, 2):
        Reviewer(database, "lead").decide(f"t{number}", number, 0, 0)
    post(database, "a", said("you clown", author="ann"))
    assert listed(database, "open") == []
    post(database, "a", said("you clown", author="bo"))
    post(database, "b", said("I will find you", id="m"))
    assert sorted(listed(database, "open")) == ["a", "b"]
    assert sorted(shown(database, "text", "version", "label", search="find")) == [
        ("I will find you", 2, None),
        ("you clown", 1, 0),
    ]


def test_a_history_that_comes_late_is_put_in_order(database):
    first = said("one", 0.1, id=1)
    threat = said("two", id=2)
    last = said("three", 0.1, id=3)
    for messages in ([first], [threat], [first, threat, last]):
        post(database, "a", *messages)
    assert shown(database, "text") == [("one",), ("two",), ("three",)]


def test_any_text_is_stored_as_it_is(database):
    post(database, "\0'; --", said(text := "nul \0, half \ud83d, \uffff0041"))
    assert (listed(database), shown(database, "text")) == (["\0'; --"], [(text,)])


def test_only_a_lead_who_means_to_replaces_anothers_decision(database):
    post(database, "a", said("you clown"))
    ann = Reviewer(database, "ann", False)
    bo = Reviewer(database, "bo", False)
    lead = Reviewer(database, "cy")
    ann.decide("t1", 1, 0, 1)
    for reviewer, entry in [
        (lead, (0, 0, True)),
        (lead, (1, 0)),
        (bo, (1, 0, True)),
        (bo, (1,)),
        (ann, (0, 0)),
    ]:
        with pytest.raises(Conflict):
            reviewer.decide("refused", 1, *entry)
    for _ in range(2):
        assert lead.decide("t2", 1, 1, 0, overrules=True)["dismissed"] == 1
    totals = lead.decide("t3", 1, 2)
    assert [totals[name] for name in ("open", "confirmed", "dismissed", "agreed")] == [0, 1, 0, 1]
    assert [(event["reviewer"], event["action"], event["label"]) for event in events(database, 0, 9)] == [
        ("ann", "decide", 1),
        ("cy", "overrule", 0),
        ("cy", "undo", 1),
    ]
    assert [(count["reviewer"], count["count"]) for count in work_figures(database)["decisions"]] == [
        ("ann", 1),
    ]
    with pytest.raises((sa.exc.DBAPIError, InputError), match="only grows"), database.writing() as connection:
        connection.execute(tables.decisions.delete())


def test_a_feed_that_is_read_while_writers_overlap_skips_nothing(database):
    post(database, "a", *(said(f"clown {number}") for number in range(40)))
    with ThreadPoolExecutor(4) as pool:
        saves = [pool.submit(Reviewer(database, "ann").decide, f"t{n}", n, 0, 1) for n in range(1, 41)]
        seen = []
        is_done = False
        while not is_done:
            is_done = all(save.done() for save in saves)
            seen += events(database, seen[-1]["number"] if seen else 0, 50)
    assert [entry["number"] for entry in seen] == list(range(1, 41))


def test_reports_gather_on_one_card_that_flags_do_not_bury(database):
    messages = [said("gg", 0.1, id=1), said("ez", 0.3, id=2)]
    post(database, "r", *messages, reason="cheating")
    post(database, "r", *messages, reason="cheating", reported=0)
    for number in range(31):
        post(database, f"f{number}", said("run", category_flags=["severe"]))
    [card] = cards(database, view="reports")
    assert (card["reports"], [message["marked"] for message in card["instances"]]) == (
        {"cheating": 2},
        [True, True],
    )
    assert listed(database, "open").index("r") == 10
    assert [bag["id"] for bag in queued_bags(database) if bag["label"]] == ["r"]


def test_a_sample_is_shown_blind_and_keeps_its_weight(database):
    post(database, "a", said("hi", 0.1), said("you clown", category_flags=["insult"]), sampled=drawn(1))
    [card] = cards(database, view="sample")
    assert "0.9" not in str(card) and "insult" not in str(card) and not card["flagged"]
    assert [
        (decision["text"], decision["weight"], decision["label"]) for decision in standing_decisions(database)
    ] == [("you clown", 2.5, None)]


def test_erasing_goes_by_author_and_lasts(database):
    by_seven = [("7", said("xylophone", author="7")), ("b", said("xylophone", author="7"))]
    for bag_id, message in [*by_seven, ("8", said("marimba", author="Bo")), ("c", said("drum", author="8"))]:
        post(database, bag_id, message)
    with pytest.raises(InputError, match="Did you mean 'Bo'"):
        erasure.erase_authors(database, ["7", "bo"])
    assert erasure.erase_authors(database, ["7", "8"]) == [2, 1]
    for bag_id, message in by_seven:
        post(database, bag_id, message)
    assert (listed(database, "open"), listed(database, "decided")) == (["8"], [])
    assert "7" not in listed(database) and "xylophone" not in str(cards(database))
    assert [erasure.erase_older(database, days) for days in (1, 0)] == [0, 1]


def test_claims_expire(database, monkeypatch):
    post(database, "a", said("you clown"))
    assert [Reviewer(database, name).claim(1)["claimed_by"] for name in ("ann", "bo")] == [None, "ann"]
    monkeypatch.setattr(decisions, "CLAIM_SECONDS", -1)
    assert [Reviewer(database, name).claim(1)["claimed_by"] for name in ("ann", "bo")] == [None, None]


def test_accounts_end_the_shared_key_and_removal_ends_sign_ins(database, queue, mil, monkeypatch):
    sign_ins = accounts.SignIns(database, "shared")
    token = sign_ins.start("shared", "ann", "here")
    assert sign_ins.reviewer(token).name == "ann" and not accounts.SignIns(database, "new").reviewer(token)
    key = mil("reviewers", "add", "bo", "--queue", queue).out.strip()
    assert mil("reviewers", "list", "--queue", queue).out == "bo\treviewer\n"
    assert sign_ins.reviewer(token) is None
    assert [sign_ins.start("shared", "ann", "here") for _ in range(5)] == [None] * 5
    with pytest.raises(accounts.TooManyTries):
        sign_ins.start("shared", "ann", "here")
    token = sign_ins.start(key, "ann", "here")
    assert sign_ins.reviewer(token) == Reviewer(database, "bo", is_lead=False)
    monkeypatch.setattr(accounts, "SIGN_IN_SECONDS", -1)
    assert sign_ins.reviewer(sign_ins.start(key, "bo", "here")) is None
    mil("reviewers", "remove", "bo", "--queue", queue)
    assert not (
        sign_ins.reviewer(token) or sign_ins.start(key, "bo", "far") or sign_ins.start("shared", "cy", "far")
    )


def test_the_command_adds_erases_and_writes_the_log(mil):
    saved = [
        prediction("a", 0.9, text="xylophone " * 900, author="quentin"),
        prediction("b", 0.8, text="marimba"),
    ]
    toys.write_jsonl("saved.jsonl", saved)
    assert "2 joined" in mil("review", "saved.jsonl", "--queue", "q.db").err
    Reviewer(Database("q.db"), "=ann").decide("t", 2, 0, 1)
    mil("review", "--forget_author", "quentin", "saved.jsonl", "--queue", "q.db", "--output", "log.csv")
    stored = b"".join(path.read_bytes() for path in Path().glob("*q.db*"))
    assert [word in stored for word in (b"xylophone", b"quentin", b"marimba")] == [False, False, True]
    assert "'=ann" in Path("log.csv").read_text(encoding="utf-8")
    assert stat.S_IMODE(Path("q.db").stat().st_mode) == 0o600
    assert "queue" in mil("authors", "q.db", code=2).err


def test_other_files_and_later_queues_are_left_as_they_are(mil):
    mil("review", toys.write_jsonl("saved.jsonl", [prediction("a", 0.9)]), "--queue", "queue.db")
    for name, change in (("queue.db", "PRAGMA user_version = 4"), ("other.db", "CREATE TABLE theirs (a)")):
        with contextlib.closing(sqlite3.connect(name)) as connection:
            connection.execute(change)
    for name, words in (
        ("queue.db", "later release"),
        ("other.db", "not a queue"),
        ("saved.jsonl", "not a queue"),
    ):
        before = Path(name).read_bytes()
        assert words in mil("review", "saved.jsonl", "--queue", name, code=2).err
        assert Path(name).read_bytes() == before


def test_a_password_in_the_address_is_refused_and_not_repeated(mil):
    error = mil("reviewers", "list", "--queue", "postgresql://mil:sesame@127.0.0.1:1/q", code=2).err
    assert "PGPASSWORD" in error and "sesame" not in error
