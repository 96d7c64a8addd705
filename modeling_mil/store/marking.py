"""Putting messages on cards, which are the units of a reviewer's work.

A flag's card is a stretch of a conversation. All its reports gather on one card, and each sampled message has
its own.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count as counting
from typing import TYPE_CHECKING

import sqlalchemy as sa

from .database import count, next_number
from .rows import LONGEST_GAP, MOST_MARKS, REPORT_RANK, Row, Rows, rank_of, stretches
from .tables import FLAG, REPORT, SAMPLE, cards, marks, messages, now, reports, samples

if TYPE_CHECKING:
    from .filling import Arrival

WAITS = messages.c.label.is_(None) & messages.c.text.is_not(None)
MARKED = marks.join(messages, messages.c.number == marks.c.message)


class Marking:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.connection = rows, rows.connection
        self.counts: Counter[str] = Counter()
        self.numbers = self._numbers()
        self.changed: set[int] = set()
        self.marked: list[dict[str, int]] = []

    def mark(self, conversation: Row, arrival: "Arrival", stored: list[Row]) -> None:
        """`stored` has the row of each of the arrival's messages."""
        given, has_cards = arrival.bag["instances"], any(row["marked"] for row in stored)
        has_cards = has_cards or conversation["length"] > len(stored)
        flags = {
            row["place"]: (row, rank_of(message))
            for message, row in zip(given, stored, strict=True)
            if arrival.bag["flagged"] and message["marked"] and message["label"] is None
            if not row["marked"] and _waits(row)
        }
        if arrival.reason is not None:
            self._report(conversation, arrival, stored, list(flags.values()))
        else:
            for stretch in stretches(sorted(flags)):
                card = self._open_card_near(conversation, stretch) if has_cards else None
                self._put(conversation, FLAG, card, [flags[place] for place in stretch])
        for place, weight in arrival.weights.items():
            self._sample(conversation, stored[place], arrival.draw, weight)

    def finish(self) -> None:
        self.rows.flush()
        if self.marked:
            own = messages.c.number == sa.bindparam("own")
            self.connection.execute(messages.update().where(own).values(marked=True), self.marked)
        count(self.connection, **self.counts)
        restate(self.connection, self.changed)

    def _report(
        self, conversation: Row, arrival: "Arrival", stored: list[Row], flags: list[tuple[Row, float]]
    ) -> None:
        """With no message named, it marks the likeliest that has no decision yet."""
        given, place = arrival.bag["instances"], arrival.reported
        if place is None:
            place = arrival.reported = max(
                range(len(given)),
                key=lambda n: (_waits(stored[n]), not given[n].get("context"), given[n]["score"]),
            )
        self.rows.add(
            reports,
            conversation=conversation["number"],
            message=stored[place]["number"],
            reason=arrival.reason,
            at=now(),
        )
        self.rows.flush()
        own = (cards.c.conversation == conversation["number"]) & (cards.c.kind == REPORT)
        card = self.connection.scalar(sa.select(cards.c.number).where(own))
        marked = [*flags, (stored[place], rank_of(given[place]))]
        self._put(conversation, REPORT, card, [(row, REPORT_RANK + rank) for row, rank in marked])

    def _sample(self, conversation: Row, row: Row, draw: str, weight: float) -> None:
        self.rows.flush()
        draws = self.connection.scalars(
            sa.select(samples.c.draw).where(samples.c.message == row["number"])
        ).all()
        if draw not in draws:
            self.rows.add(samples, message=row["number"], draw=draw, weight=weight, at=now())
        if not draws:
            self._put(conversation, SAMPLE, None, [(row, random.random())])

    def _open_card_near(self, conversation: Row, stretch: list[int]) -> int | None:
        self.rows.flush()
        latest = sa.select(sa.func.max(cards.c.number)).where(
            cards.c.conversation == conversation["number"], cards.c.kind == FLAG
        )
        query = sa.select(marks.c.card, messages.c.place, WAITS).select_from(MARKED)
        found = self.connection.execute(query.where(marks.c.card == latest.scalar_subquery())).all()
        is_near = any(abs(own.place - place) <= LONGEST_GAP for own in found for place in stretch)
        has_room = len(found) + len(stretch) <= MOST_MARKS
        return found[0].card if is_near and has_room and any(waits for _, _, waits in found) else None

    def _put(self, conversation: Row, kind: str, card: int | None, ranked: list[tuple[Row, float]]) -> None:
        rank, there = max(rank for _, rank in ranked), set()
        if card is None:
            card, is_open = next(self.numbers), any(_waits(row) for row, _ in ranked)
            self.rows.add(
                cards,
                number=card,
                conversation=conversation["number"],
                kind=kind,
                rank=rank,
                is_open=is_open,
                opened_at=now(),
            )
            self.counts[_total_of(kind)] += is_open
        else:
            there = set(self.connection.scalars(sa.select(marks.c.message).where(marks.c.card == card)))
            self.connection.execute(
                cards.update().where(cards.c.number == card, cards.c.rank < rank).values(rank=rank)
            )
            self.changed.add(card)
        for row in {row["number"]: row for row, _ in ranked if row["number"] not in there}.values():
            self.rows.add(marks, card=card, message=row["number"])
            conversation["last_marked"] = max(conversation["last_marked"], row["place"])
            if kind != SAMPLE:
                row["marked"] = True
                self.marked.append({"own": row["number"]})

    def _numbers(self) -> Iterator[int]:
        yield from counting(next_number(self.connection, cards))


def restate(connection: sa.Connection, chosen: Iterable[int] | sa.Select[tuple[int]]) -> None:
    """A card is open while one of its marked messages waits for a decision."""
    if not isinstance(chosen, sa.Select) and not (chosen := list(chosen)):
        return
    waits = sa.exists().select_from(MARKED).where(marks.c.card == cards.c.number, WAITS)
    is_wrong = cards.c.number.in_(chosen) & (cards.c.is_open != waits)
    changes: Counter[str] = Counter()
    for kind, was_open in connection.execute(sa.select(cards.c.kind, cards.c.is_open).where(is_wrong)):
        changes[_total_of(kind)] += -1 if was_open else 1
    if changes:
        connection.execute(cards.update().where(is_wrong).values(is_open=~cards.c.is_open))
        count(connection, **changes)


def _waits(row: Row) -> bool:
    return row["label"] is None and row["text"] is not None


def _total_of(kind: str) -> str:
    return "open_samples" if kind == SAMPLE else "open"
