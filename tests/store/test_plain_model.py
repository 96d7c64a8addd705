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

from modeling_mil.store import erasing
from modeling_mil.store.database import Database
from modeling_mil.store.deciding import Conflict, Reviewer
from modeling_mil.store.labels import standing_decisions
from tests.store.queues import arrive, cards, said, waiting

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
            known = [own for own in known[-1:] if not own.is_erased]
        elif message_id is None:
            known = [own for own in known if own.waits]
        arrival = arrive(
            self.database, conversation, said(text, id=message_id, author=author), is_live=True, **report
        )
        if not known:
            self.messages.append(Message(*given, len(self.messages) + 1))
        own = known[-1] if known else self.messages[-1]
        assert arrival.is_queued == (not own.is_erased or own.label is not None)
        return own

    def chosen(self, place):
        return self.messages[place % len(self.messages)]

    @rule(conversation=st.sampled_from("ab"), author=NAMES, has_id=st.booleans())
    def post(self, conversation, author, has_id):
        self.send(conversation, len(self.messages) + 1 if has_id else None, "you clown", author)

    @precondition(lambda self: self.messages)
    @rule(place=PLACES, text=st.sampled_from(["you clown", "you fool"]))
    def edit_or_resend(self, place, text):
        own = self.chosen(place)
        self.send(own.conversation, own.id, text, own.author)

    @precondition(lambda self: self.messages)
    @rule(place=PLACES, report_id=st.sampled_from(["r1", "r2", None]))
    def report(self, place, report_id):
        own = self.chosen(place)
        report = {"reason": "insult", "reported": 0, "report_id": report_id}
        if report_id and (own.conversation, report_id) in self.reports:
            arrive(self.database, own.conversation, said(own.text, id=own.id, author=own.author), **report)
            return
        self.reports.add((own.conversation, report_id))
        self.send(own.conversation, own.id, own.text, own.author, **report).waits = True

    @precondition(lambda self: self.messages)
    @rule(
        place=PLACES,
        name=NAMES,
        label=st.sampled_from([0, 1, 1, None]),
        overrules=st.booleans(),
        lag=st.sampled_from([0, 0, 0, 1]),
    )
    def decide_or_undo(self, place, name, label, overrules, lag):
        own = self.chosen(place)
        entry = (next(self.tokens), own.number, own.changes - lag, label, overrules)
        last = own.decisions[-1][0] if own.decisions else None
        if lag or not (last == name if label is None else overrules or own.waits or last in (None, name)):
            with pytest.raises(Conflict):
                Reviewer(self.database, name).decide(*entry)
            return
        Reviewer(self.database, name).decide(*entry)
        own.changes += 1
        if label is None:
            own.waits |= own.decisions.pop()[2] and not own.is_erased
        else:
            own.decisions.append((name, label, own.waits))
            own.waits = False

    @rule(author=st.sampled_from(["ann", "bo", "ann", None]))
    def erase_or_expire(self, author):
        chosen = [
            message for message in self.messages if author in (None, message.author) and not message.is_erased
        ]
        if not author:
            assert erasing.erase_older(self.database, 0) == len(chosen)
        elif chosen:
            assert erasing.erase_authors(self.database, [author]) == [len(chosen)]
        for own in chosen:
            own.is_erased = True
            own.waits = False

    @invariant()
    def reviewers_see_just_what_waits_on_one_card_for_each_conversation(self):
        assert sorted(own["number"] for own in waiting(self.database)) == [
            message.number for message in self.messages if message.waits
        ]
        assert sorted(card["id"] for card in cards(self.database)) == sorted(
            {message.conversation for message in self.messages}
        )
        labels = [message.label for message in self.messages if message.decisions]
        assert [own["label"] for own in standing_decisions(self.database)] == labels
        totals = Reviewer(self.database, "ann").conversations()["totals"]
        assert totals["open"] == len({message.conversation for message in self.messages if message.waits})
        assert (totals["confirmed"], totals["dismissed"]) == (labels.count(1), labels.count(0))

    def teardown(self):
        self.database.engine.dispose()


def test_the_queue_agrees_with_a_plain_model(new_queue):
    run_state_machine_as_test(
        lambda: Queue(new_queue()), settings=settings(max_examples=6, stateful_step_count=30)
    )
