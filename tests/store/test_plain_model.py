"""Whatever happens to a queue, in whatever order, it agrees with a few dictionaries."""

import itertools
from dataclasses import dataclass, field

import pytest
import sqlalchemy as sa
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
from modeling_mil.store.tables import messages
from tests.store.queues import listed, post, said

NAMES, PLACES = st.sampled_from(["ann", "bo"]), st.integers(0, 20)


@dataclass
class Message:
    conversation: str
    id: int
    text: str
    author: str
    is_erased: bool = False
    changes: int = 0
    decisions: list = field(default_factory=list)  # the last one stands

    @property
    def label(self):
        return self.decisions[-1][1] if self.decisions else None


class Queue(RuleBasedStateMachine):
    def __init__(self, address):
        super().__init__()
        self.database, self.messages, self.tokens = Database(address), [], map(str, itertools.count())

    def send(self, *given):
        own = Message(*given)
        post(self.database, own.conversation, said(own.text, id=own.id, author=own.author))
        if not any((old.conversation, old.id, old.text) == given[:3] for old in self.messages):
            self.messages.append(own)

    @rule(conversation=st.sampled_from("ab"), author=NAMES)
    def post_new(self, conversation, author):
        self.send(conversation, len(self.messages), "you clown", author)

    @precondition(lambda self: self.messages)
    @rule(place=PLACES, text=st.sampled_from(["you clown", "you fool", "run"]))
    def edit_or_resend(self, place, text):
        own = self.messages[place % len(self.messages)]
        self.send(own.conversation, own.id, text, own.author)

    @precondition(lambda self: self.messages)
    @rule(
        place=PLACES,
        name=NAMES,
        label=st.sampled_from([0, 1, None]),
        overrules=st.booleans(),
        lag=st.sampled_from([0, 0, 0, 1]),
    )
    def decide_or_undo(self, place, name, label, overrules, lag):
        own = self.messages[place := place % len(self.messages)]
        entry = (next(self.tokens), place + 1, own.changes - lag, label, overrules)
        holder = own.decisions[-1][0] if own.decisions else None
        if lag or not (holder == name if label is None else overrules or holder in (None, name)):
            with pytest.raises(Conflict):
                Reviewer(self.database, name).decide(*entry)
            return
        Reviewer(self.database, name).decide(*entry)
        own.changes += 1
        own.decisions = own.decisions[:-1] if label is None else [*own.decisions, (name, label)]

    @rule(author=st.sampled_from(["ann", "bo", "ann", None]))
    def erase_or_expire(self, author):
        chosen = [own for own in self.messages if author in (None, own.author) and not own.is_erased]
        if not author:
            assert erasing.erase_older(self.database, 0) == len(chosen)
        elif chosen:
            assert erasing.erase_authors(self.database, [author]) == [len(chosen)]
        for own in chosen:
            own.is_erased = True

    @invariant()
    def agrees(self):
        with self.database.reading() as connection:
            stored = connection.execute(sa.select(messages.c.text, messages.c.label).order_by("number")).all()
        assert stored == [(None if own.is_erased else own.text, own.label) for own in self.messages]
        waiting = {own.conversation for own in self.messages if own.label is None and not own.is_erased}
        totals, labels = Reviewer(self.database, "ann").conversations()["totals"], [own[1] for own in stored]
        assert set(is_open := listed(self.database, "open")) == waiting
        assert [totals[name] for name in ("open", "confirmed", "dismissed")] == [
            len(is_open),
            labels.count(1),
            labels.count(0),
        ]

    def teardown(self):
        self.database.engine.dispose()


def test_the_queue_agrees_with_a_plain_model(new_queue):
    run_state_machine_as_test(
        lambda: Queue(new_queue()), settings=settings(max_examples=5, stateful_step_count=30)
    )
