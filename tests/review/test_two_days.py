"""Yesterday's decisions never hide what is new today, on the page, in the command or in the queue."""

import itertools
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from modeling_mil.data.decisions import Decisions
from modeling_mil.review.conversations import QueueOptions, Skipping, as_bag
from modeling_mil.review.db.arrivals import Arrival
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.ingest import add
from modeling_mil.review.db.sources import read_decisions
from modeling_mil.review.pages import write_queue_page
from tests.review.db.queues import said, waiting
from tests.review.test_second_day import download

LINES = st.lists(
    st.tuples(st.sampled_from(["ann", "bo"]), st.sampled_from(["you clown", "you fool"])),
    min_size=1,
    max_size=3,
)
COLUMNS = st.sets(st.sampled_from(["id", "author", "time"]))


def export(days, columns):
    """One conversation. Its message ids start again each day."""
    messages = []
    for day, lines in days.items():
        for number, (author, text) in enumerate(lines, 1):
            facts = {"id": str(number), "author": author, "time": f"2026-06-0{day}T10:0{number}:00Z"}
            messages.append(said(text, **{name: facts[name] for name in columns}))
    return {"id": "lobby", "score": 0.9, "flagged": True, "instances": messages}


def for_review(prediction):
    return list(Skipping(QueueOptions()).for_review([prediction]))


def test_no_new_message_is_hidden_and_all_three_agree(visit):
    numbers = itertools.count()

    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    @given(first=LINES, second=LINES, columns=COLUMNS, grows=st.booleans())
    def check(first, second, columns, grows):
        # A file that begins with all of yesterday's, column for column, is a longer export of that day.
        before = export({1: first}, columns)
        after = export({1: first, 2: second} if grows else {2: second}, columns)
        is_longer = after["instances"][: len(first)] == before["instances"]
        expected = [is_longer and place < len(first) for place in range(len(after["instances"]))]
        person = str(next(numbers))

        write_queue_page(for_review(before), Path("report.html"), 9, Skipping(QueueOptions()))
        page = visit("report.html", person=person)
        expect(page.locator(".current")).to_have_count(1)
        for _ in first:
            page.keyboard.press("d")
        download(page)
        write_queue_page(for_review(after), Path("report.html"), 9, Skipping(QueueOptions()))
        page.reload()
        expect(page.locator(".status")).to_have_text(
            ["✕ Dismissed" if entry else "⚑ Flagged" for entry in expected]
        )
        page.close()

        located, _ = read_decisions(["decisions.jsonl"]).locate([as_bag(after)])
        assert [place in located.get(0, ()) for place in range(len(expected))] == expected

        database = Database(f"{person}.db")
        add(database, [*map(Arrival, for_review(before))])
        for message in waiting(database):
            Reviewer(database, "ann").decide(str(message["number"]), message["number"], 0, 0)
        add(database, [*map(Arrival, for_review(after))])
        assert len(waiting(database)) == expected.count(False)

    check()


def decisions_on(prediction):
    [bag] = for_review(prediction)
    names = ("identity", "text_hash")
    return Decisions.of(
        {"bag_id": bag["key"], "instance_key": message["key"], "label": 1, "decided_at": None}
        | {name: message[name] for name in names}
        for message in bag["instances"]
    )


def test_how_a_time_is_read_changes_no_key():
    def chat(time):
        return {"id": "chat", "instances": [said("you clown", author="bo", time=time)]}

    decisions = decisions_on(chat("3/4/26, 2:28 PM"))
    for time in ("2026-04-03T14:28:00", "2026-03-04T14:28:00"):
        assert decisions.locate([as_bag(chat(time))])[1] == []
    assert decisions.locate([as_bag(chat("2026-03-05T14:28:00"))])[0] == {}


def test_each_decision_on_a_text_with_twins_teaches():
    decisions = decisions_on({"id": "0", "instances": [said("you clown")]})
    located, apart = decisions.for_learning(
        [{"id": str(n), "texts": [text]} for n, text in enumerate(["hi", "you clown"] * 2)]
    )
    assert (list(located), apart) == ([1], [])
