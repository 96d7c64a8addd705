"""One card and one holder for a conversation, and what opens it again."""

from datetime import timedelta

import pytest

from modeling_mil.review.db import decisions, erasure, tables
from modeling_mil.review.db.decisions import Conflict, Reviewer
from modeling_mil.review.db.labels import events, feed, queued_bags, sampled
from tests.review.db.queues import arrive, cards, drawn, listed, post, said, waiting

CHAT = [said("you clown", id="m1"), said("gg", 0.1, id="m2")]


def decide(database, label, name="ann", **filters):
    [message] = waiting(database, **filters)
    token = f"{message['number']}-{message['changes']}"
    Reviewer(database, name, is_lead=False).decide(token, message["number"], message["changes"], label)


def test_a_flag_a_report_and_a_sample_have_one_holder(database):
    post(database, "a", *CHAT, sampled=drawn(0))
    post(database, "a", *CHAT, reason="insult")
    [card] = cards(database)
    [sample] = cards(database, view="sample")
    assert Reviewer(database, "ann").claim(card["number"])["claimed_by"] is None
    assert Reviewer(database, "bo").claim(sample["number"])["claimed_by"] == "ann"
    for view in ("flags", "sample"):
        with pytest.raises(Conflict, match="ann is reviewing"):
            decide(database, 1, "bo", view=view)
    decide(database, 1)
    Reviewer(database, "ann").claim(None)
    decide(database, 0, "bo", view="sample")


def test_an_open_page_keeps_its_claim(database, monkeypatch):
    post(database, "a", *CHAT)
    Reviewer(database, "ann").claim(1)
    for minute in range(1, 11):
        monkeypatch.setattr(decisions, "now", lambda minute=minute: tables.now() + timedelta(minutes=minute))
        Reviewer(database, "ann").changes(0, [])
    with pytest.raises(Conflict):
        decide(database, 1, "bo")
    monkeypatch.setattr(decisions, "now", lambda: tables.now() + timedelta(minutes=15))
    decide(database, 1, "bo")


def test_the_sample_is_labelled_blind_and_apart_from_the_flags(database):
    post(database, "a", *CHAT, sampled=drawn(0))
    decide(database, 1)
    [card] = cards(database, "open", view="sample")
    assert [(message["text"], message["label"], message["score"]) for message in card["instances"]] == [
        ("you clown", None, None),
        ("gg", None, None),
    ]
    assert [row["label"] for row in sampled(database)] == [None]
    decide(database, 0, view="sample")
    assert [row["label"] for row in sampled(database)] == [0]
    assert [event["label"] for event in feed(database, "", 9)[0]] == [1]


def test_a_second_report_counts_on_the_same_guess_and_a_retry_does_not(database):
    post(database, "a", *CHAT, reason="insult", report_id="r1")
    decide(database, 1)
    post(database, "a", *CHAT, reason="insult", report_id="r1")
    assert waiting(database) == []
    post(database, "a", *CHAT, reason="insult", report_id="r2")
    assert [(message["text"], message["reports"], message["is_guess"]) for message in waiting(database)] == [
        ("you clown", 2, True)
    ]


def test_a_report_reopens_what_was_dismissed_or_has_expired(database):
    post(database, "a", *CHAT)
    decide(database, 0)
    post(database, "a", *CHAT, reason="", reported=0)
    decide(database, 1, "bo")
    erasure.erase_older(database, 0)
    assert not arrive(database, "b", said("fine", 0.1)).is_queued
    post(database, "a", *CHAT, reason="", reported=0)
    assert [message["text"] for message in waiting(database)] == ["you clown"]


def test_a_repeat_with_no_id_is_shown_and_a_longer_history_is_not(database):
    post(database, "a", said("run"), is_live=True)
    decide(database, 1)
    post(database, "a", said("run"), said("ok", 0.1), is_live=True)
    assert waiting(database) == []
    post(database, "a", said("run"), is_live=True)
    assert [message["text"] for message in waiting(database)] == ["run"]


@pytest.mark.parametrize("facts", [{"author": "zed"}, {"time": "2026-06-02T10:01:00Z"}])
def test_an_id_that_is_used_again_hides_nothing(database, facts):
    first = said("you clown", id="2", author="bob", time="2026-06-01T10:01:00Z")
    post(database, "lobby", first)
    decide(database, 0)
    post(database, "lobby", first | facts)
    assert [message["version"] for message in waiting(database)] == [1]


def test_severe_comes_first_only_when_it_is_flagged(database):
    trusted = said("run", 0.99, category_flags=["severe"]) | {"flagged": False}
    post(database, "trusted", trusted, reason="")
    post(database, "insult", said("you clown", 0.99))
    post(database, "threat", said("run", 0.6, category_flags=["severe"]))
    assert listed(database) == ["threat", "trusted", "insult"]


def test_a_long_conversation_shows_its_worst_and_then_the_rest(database):
    post(
        database, "a", *(said(f"{n}", 0.6 + n / 1000) if n % 12 == 0 else said("ok", 0.1) for n in range(300))
    )
    assert [message["text"] for message in waiting(database)] == [str(n) for n in range(60, 300, 12)]
    Reviewer(database, "ann").decide("t", 289, 0, 1)
    assert waiting(database)[0]["text"] == "48"


def test_an_authors_view_lists_and_counts_all_their_messages(database):
    post(
        database,
        "a",
        said("you clown", author="cy"),
        *[said("ok", 0.1, author="di")] * 9,
        said("hm", 0.1, author="Bo"),
    )
    post(database, "b", said("you fool", author="Bo"))
    found = Reviewer(database, "ann").conversations(author="bo")
    texts = [
        message["text"]
        for card in found["bags"]
        for message in card["instances"]
        if message["author"] == "Bo"
    ]
    assert sorted(texts) == ["hm", "you fool"]
    assert found["by_author"] == {"messages": 2, "flagged": 1, "confirmed": 0}


@pytest.mark.parametrize(
    "erase",
    [
        lambda database: erasure.erase_authors(database, ["quentin"]),
        lambda database: erasure.erase_conversation(database, "c4"),
        lambda database: erasure.erase_older(database, 0),
    ],
)
def test_erasing_takes_reasons_too_and_later_decisions_have_the_clients_id(database, erase):
    post(database, "c4", said("you clown", id="m1", author="quentin"), reason="Q. was rude")
    erase(database)
    post(database, "c4", said("you fool", id="m2"))
    assert [bag["reasons"] for bag in queued_bags(database)] == [[""]]
    decide(database, 1)
    assert [event["bag_id"] for event in events(database, 0, 9)] == ["c4"]


def test_a_blind_label_decides_its_flag_too_and_so_does_its_undo(database):
    post(database, "a", *CHAT, sampled=drawn(0))
    decide(database, 1, view="sample")
    assert waiting(database) == []
    totals = Reviewer(database, "ann").decide("undo", 3, 1)
    assert (totals["open"], totals["open_samples"], totals["confirmed"]) == (1, 1, 0)
    assert [(event["message_id"], event["label"]) for event in feed(database, "", 9)[0]] == [
        ("m1", 1),
        ("m1", None),
    ]
