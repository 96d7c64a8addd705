"""Putting messages on cards, which are the units of a reviewer's work. `states.py` has the rule."""

import random
from collections import Counter
from collections.abc import Iterable

import sqlalchemy as sa

from ...records import Drawing
from .arrivals import Arrival
from .database import count
from .rows import REPORT_RANK, Row, Rows, rank_of
from .states import ERASED, NEXT_STATE, REPORTED, UNDECIDED
from .tables import FLAG, REPORT, SAMPLE, cards, digest_of, marks, messages, now, reports, samples

WAITS = messages.c.state == UNDECIDED
MARKED = marks.join(messages, messages.c.number == marks.c.message)


class Marking:
    """Puts arriving messages on cards, within one transaction."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.connection = rows.connection
        self.counts: Counter[str] = Counter()
        self.cards: dict[int, int | None] = {}  # by conversation, as far as they are known
        self.changed: set[int] = set()
        self.marked: dict[int, Row] = {}
        self.feedback: list[tuple[int, int]] = []  # each message with its label

    def mark(self, conversation: Row, arrival: Arrival, stored: list[Row]) -> bool:
        """Put an arrival's flags, its report and its sample on cards.

        `stored` has the row of each of the arrival's messages. Says whether there is anything new.
        """
        pairs = list(zip(arrival.bag["instances"], stored, strict=True))
        flags = [
            (row, rank_of(message))
            for message, row in pairs
            if arrival.bag["flagged"] and message["marked"] and message["label"] is None
        ]
        arrival.is_queued = any(row["state"] != ERASED or row["label"] is not None for row, _ in flags)
        ranked = [(row, rank) for row, rank in flags if not row["marked"] and row["state"] != ERASED]
        if arrival.reported is not None:
            message, row = pairs[arrival.reported]
            self._report(conversation, arrival, row)
            ranked.append((row, REPORT_RANK + rank_of(message)))
        if arrival.feedback is not None:
            ranked.append((stored[0], 0))
            self.feedback.append((stored[0]["number"], arrival.feedback))
        if ranked:
            self._put(conversation, FLAG if arrival.reported is None else REPORT, ranked)
        drawn = [
            self._sample(conversation, stored[place], weight, drawing, arrival.is_nameless)
            for place, (weight, drawing) in arrival.sampled.items()
        ]
        return bool(ranked) or any(drawn)

    def finish(self) -> None:
        """Write all that was marked, and bring the cards up to date."""
        self.rows.flush()
        if self.marked:
            changes = [{"own": number, "state": row["state"]} for number, row in self.marked.items()]
            is_it = messages.c.number == sa.bindparam("own")
            self.connection.execute(messages.update().where(is_it).values(marked=True), changes)
        count(self.connection, **self.counts)
        restate(self.connection, self.changed)

    def _report(self, conversation: Row, arrival: Arrival, row: Row) -> None:
        row["state"] = NEXT_STATE[row["state"]][REPORTED]
        self.rows.add(
            reports,
            conversation=conversation["number"],
            message=row["number"],
            reason=arrival.reason,
            at=now(),
            digest=arrival.report_digest,
            is_guess=arrival.is_guess,
        )

    def _put(self, conversation: Row, kind: str, ranked: list[tuple[Row, float]]) -> None:
        card = self._card_of(conversation)
        if card is None:
            is_open = any(row["state"] == UNDECIDED for row, _ in ranked)
            card = self._new_card(conversation, kind, max(rank for _, rank in ranked), is_open)
            self.cards[conversation["number"]] = card
        else:
            self.changed.add(card)
            if kind == REPORT:
                self._execute(cards.update().where(cards.c.number == card).values(kind=REPORT))
        for row, rank in sorted(ranked, key=lambda pair: -pair[1]):
            if row["marked"]:
                is_lower = (marks.c.card == card) & (marks.c.message == row["number"]) & (marks.c.rank < rank)
                self._execute(marks.update().where(is_lower).values(rank=rank))
            else:
                self.rows.add(marks, card=card, message=row["number"], rank=rank)
            row["marked"] = True
            self.marked[row["number"]] = row
            conversation["last_marked"] = max(conversation["last_marked"], row["place"])

    def _card_of(self, conversation: Row) -> int | None:
        if conversation["number"] in self.cards:
            return self.cards[conversation["number"]]
        is_its_card = (cards.c.conversation == conversation["number"]) & (cards.c.kind != SAMPLE)
        return self.connection.scalar(sa.select(cards.c.number).where(is_its_card))

    def _sample(self, conversation: Row, row: Row, weight: float, drawing: Drawing, is_more: bool) -> bool:
        """Says whether the message is new to the sample. With `is_more`, a second draw adds to its weight."""
        copies = sa.select(messages.c.number).where(messages.c.copy_of == row["number"])
        is_its = (samples.c.message == row["number"]) | samples.c.message.in_(copies)
        draws = dict(self._execute(sa.select(samples.c.draw, samples.c.message).where(is_its)).tuples().all())
        if drawing["draw"] in draws:
            if is_more:
                is_that_draw = (samples.c.message == draws[drawing["draw"]]) & (
                    samples.c.draw == drawing["draw"]
                )
                self._execute(samples.update().where(is_that_draw).values(weight=samples.c.weight + weight))
            return False
        number = next(iter(draws.values())) if draws else self._copy(conversation, row)
        drawn = {name: value for name, value in drawing.items() if name != "order"}
        self.rows.add(samples, message=number, weight=weight, at=now(), **drawn)
        return not draws and row["state"] != ERASED

    def _copy(self, conversation: Row, row: Row) -> int:
        """Give the sample its own copy of a message, on a card with a random rank."""
        number = self.rows.next_number(messages)
        self.rows.add(messages, **sample_copy(row, number))
        rank = random.random()
        card = self._new_card(conversation, SAMPLE, rank, row["state"] != ERASED)
        self.rows.add(marks, card=card, message=number, rank=rank)
        conversation["last_marked"] = max(conversation["last_marked"], row["place"])
        return number

    def _new_card(self, conversation: Row, kind: str, rank: float, is_open: bool) -> int:
        number = self.rows.next_number(cards)
        self.rows.add(
            cards,
            number=number,
            conversation=conversation["number"],
            kind=kind,
            rank=rank,
            is_open=is_open,
            opened_at=now(),
        )
        self.counts[_total_of(kind)] += is_open
        return number

    def _execute(self, statement: sa.Executable) -> sa.CursorResult:
        self.rows.flush()
        return self.connection.execute(statement)


def sample_copy(row: Row, number: int) -> Row:
    """Give the row of a sample's own copy of a message.

    No arrival finds it, since it has another digest.
    """
    return row | {
        "number": number,
        "copy_of": row["number"],
        "digest": digest_of(row["digest"], SAMPLE),
        "marked": False,
        "label": None,
        "decision": None,
        "changes": 0,
        "state": ERASED if row["text"] is None else UNDECIDED,
    }


def restate(connection: sa.Connection, chosen: Iterable[int] | sa.Select[tuple[int]]) -> None:
    """Open or close these cards. An open one takes the rank of its worst undecided message."""
    if not isinstance(chosen, sa.Select) and not (chosen := list(chosen)):
        return
    worst = (
        sa.select(sa.func.max(marks.c.rank)).select_from(MARKED).where(marks.c.card == cards.c.number, WAITS)
    )
    query = sa.select(cards, worst.scalar_subquery().label("worst")).where(cards.c.number.in_(chosen))
    changes: Counter[str] = Counter()
    for card in connection.execute(query).all():
        is_open = card.worst is not None
        changes[_total_of(card.kind)] += is_open - card.is_open
        values = {"is_open": is_open, "rank": card.worst if is_open else card.rank}
        if is_open and not card.is_open:
            values["opened_at"] = now()
        if (is_open, values["rank"]) != (card.is_open, card.rank):
            connection.execute(cards.update().where(cards.c.number == card.number).values(values))
    count(connection, **changes)


def _total_of(kind: str) -> str:
    return "open_samples" if kind == SAMPLE else "open"
