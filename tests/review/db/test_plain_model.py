"""Whatever happens to a queue, in whatever order, it agrees with a few dictionaries."""

import itertools
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from modeling_mil.review.db import erasure
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Conflict, Reviewer
from modeling_mil.review.db.labels import standing_decisions
from tests.review.db.queues import arrive, cards, said, waiting

NAMES = st.sampled_from(["ann", "bo"])
PLACES = st.integers(0, 20)


@dataclass
class Message:
    conversation: str
    id: int | None
    text: str
    author: str
    number: int
    waits: bool = True
    is_erased: bool = False
    changes: int = 0
    decisions: list = field(
        default_factory=list
    )  # who, the label, and whether it waited; the last one stands

    @property
    def label(self):
        return self.decisions[-1][1] if self.decisions else None


class Queue(RuleBasedStateMachine):
    def __init__(self, address):
        super().__init__()
        self.database = Database(address)
        self.messages = []
        self.reports = set()
        self.tokens = map(str, itertools.count())

    def send(self, conversation, message_id, text, author, **report):
        """Gives the message that this is. With no id, one that is settled is never taken for it."""
        given = (conversation, message_id, text, author)
        known = [
            message
            for message in self.messages
            if (message.conversation, message.id, message.text, message.author) == given
        ]
        if report:
            known = [message for message in known[-1:] if not message.is_erased]
        elif message_id is None:
            known = [message for message in known if message.waits]
        arrival = arrive(
            self.database, conversation, said(text, id=message_id, author=author), is_live=True, **report
        )
        if not known:
            self.messages.append(Message(*given, len(self.messages) + 1))
        other = known[-1] if known else self.messages[-1]
        assert arrival.is_queued == (not other.is_erased or other.label is not None)
        return other

    def chosen(self, place):
        return self.messages[place % len(self.messages)]

    @rule(conversation=st.sampled_from("ab"), author=NAMES, has_id=st.booleans())
    def post(self, conversation, author, has_id):
        self.send(conversation, len(self.messages) + 1 if has_id else None, "you clown", author)

    @precondition(lambda self: self.messages)
    @rule(place=PLACES, text=st.sampled_from(["you clown", "you fool"]))
    def edit_or_resend(self, place, text):
        message = self.chosen(place)
        self.send(message.conversation, message.id, text, message.author)

    @precondition(lambda self: self.messages)
    @rule(place=PLACES, report_id=st.sampled_from(["r1", "r2", None]))
    def report(self, place, report_id):
        message = self.chosen(place)
        report = {"reason": "insult", "reported": 0, "report_id": report_id}
        if report_id and (message.conversation, report_id) in self.reports:
            arrive(
                self.database,
                message.conversation,
                said(message.text, id=message.id, author=message.author),
                **report,
            )
            return
        self.reports.add((message.conversation, report_id))
        self.send(message.conversation, message.id, message.text, message.author, **report).waits = True

    @precondition(lambda self: self.messages)
    @rule(
        place=PLACES,
        name=NAMES,
        label=st.sampled_from([0, 1, 1, None]),
        overrules=st.booleans(),
        lag=st.sampled_from([0, 0, 0, 1]),
    )
    def decide_or_undo(self, place, name, label, overrules, lag):
        message = self.chosen(place)
        entry = (next(self.tokens), message.number, message.changes - lag, label, overrules)
        last = message.decisions[-1][0] if message.decisions else None
        if lag or not (last == name if label is None else overrules or message.waits or last in (None, name)):
            with pytest.raises(Conflict):
                Reviewer(self.database, name).decide(*entry)
            return
        Reviewer(self.database, name).decide(*entry)
        message.changes += 1
        if label is None:
            message.waits |= message.decisions.pop()[2] and not message.is_erased
        else:
            message.decisions.append((name, label, message.waits))
            message.waits = False

    @rule(author=st.sampled_from(["ann", "bo", "ann", None]))
    def erase_or_expire(self, author):
        chosen = [
            message for message in self.messages if author in (None, message.author) and not message.is_erased
        ]
        if not author:
            assert erasure.erase_older(self.database, 0) == len(chosen)
        elif chosen:
            assert erasure.erase_authors(self.database, [author]) == [len(chosen)]
        for other in chosen:
            other.is_erased = True
            other.waits = False

    @invariant()
    def reviewers_see_just_what_waits_on_one_card_for_each_conversation(self):
        assert sorted(message["number"] for message in waiting(self.database)) == [
            message.number for message in self.messages if message.waits
        ]
        assert sorted(card["id"] for card in cards(self.database)) == sorted(
            {message.conversation for message in self.messages}
        )
        labels = [message.label for message in self.messages if message.decisions]
        assert [decision["label"] for decision in standing_decisions(self.database)] == labels
        totals = Reviewer(self.database, "ann").conversations()["totals"]
        assert totals["open"] == len({message.conversation for message in self.messages if message.waits})
        assert (totals["confirmed"], totals["dismissed"]) == (labels.count(1), labels.count(0))

    def teardown(self):
        self.database.engine.dispose()


def test_the_queue_agrees_with_a_plain_model(new_queue):
    run_state_machine_as_test(
        lambda: Queue(new_queue()), settings=settings(max_examples=6, stateful_step_count=30)
    )
