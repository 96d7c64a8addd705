"""Reading the queue as a reviewer sees it: cards, each with its marked messages and their context."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from . import tables
from .marking import MARKED
from .rows import SEVERE_RANK
from .tables import (
    FLAG,
    REPORT,
    SAMPLE,
    cards,
    claims,
    conversations,
    decisions,
    marks,
    messages,
    queue,
    tags,
)

PAGE_SIZE, REPORTS_IN_VIEW = 30, 10
CONTEXT = {FLAG: 5, REPORT: 25, SAMPLE: 3}  # messages on each side of a marked one
Card = dict[str, Any]


@dataclass(frozen=True)
class Filters:
    view: str = "flags"  # which is flags and reports; or "reports", or "sample"
    state: str = "open"
    category: str = ""
    author: str = ""
    search: str = ""


def page(
    connection: sa.Connection, filters: Filters, after: Sequence[float] | None
) -> tuple[list[int], list[float] | None]:
    """Some cards' numbers, the worst first, and where the next page starts.

    However many flags are severe, the first page also shows some reports. A later page may repeat those.
    """
    query = sa.select(cards.c.rank, cards.c.number).where(*_conditions(filters))
    query = query.order_by(cards.c.rank.desc(), cards.c.number.desc())
    rest = (
        query.where(sa.tuple_(cards.c.rank, cards.c.number) < (after[0], int(after[1]))) if after else query
    )
    found = connection.execute(rest.limit(PAGE_SIZE + 1)).all()
    numbers = [own.number for own in found[:PAGE_SIZE]]
    if not after and len(found) > REPORTS_IN_VIEW and found[REPORTS_IN_VIEW].rank >= SEVERE_RANK:
        reported = connection.execute(query.where(cards.c.kind == REPORT).limit(REPORTS_IN_VIEW))
        numbers[REPORTS_IN_VIEW:REPORTS_IN_VIEW] = [own.number for own in reported]
    return list(dict.fromkeys(numbers)), list(found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else None


def totals(connection: sa.Connection) -> dict[str, int]:
    return dict(connection.execute(sa.select(*(own for own in queue.c if own.name != "id"))).mappings().one())


def holders(connection: sa.Connection, reviewer: str) -> dict[int, str]:
    """Who else holds which card."""
    held = sa.select(claims.c.card, claims.c.reviewer).where(
        claims.c.reviewer != reviewer, claims.c.until > tables.now()
    )
    return {own.card: own.reviewer for own in connection.execute(held)}


def shown(connection: sa.Connection, numbers: Sequence[int], reviewer: str) -> list[Card]:
    """A sample's card gives no score, flag or highlight to lean on."""
    joined = cards.join(conversations, conversations.c.number == cards.c.conversation)
    found = connection.execute(
        sa.select(cards, conversations.c.id, conversations.c.length)
        .select_from(joined)
        .where(cards.c.number.in_(numbers))
    )
    by_number, held = {own.number: own for own in found}, holders(connection, reviewer)
    marked: dict[int, dict[int, int]] = defaultdict(dict)  # each card's messages, with their places
    for card, message, place in connection.execute(
        sa.select(marks.c.card, marks.c.message, messages.c.place)
        .select_from(MARKED)
        .where(marks.c.card.in_(numbers))
    ):
        marked[card][message] = place
    spans = {number: _spans(marked[number].values(), CONTEXT[own.kind]) for number, own in by_number.items()}
    of_conversations = _messages(
        connection, [(by_number[number].conversation, *span) for number, own in spans.items() for span in own]
    )
    reasons = _reasons(connection, [own.conversation for own in by_number.values() if own.kind == REPORT])
    listed = []
    for card in (by_number[number] for number in numbers if number in by_number):
        own = [
            _as_shown(message, message["number"] in marked[card.number], card.kind == SAMPLE)
            for message in of_conversations[card.conversation]
            if any(first <= message["place"] <= last for first, last in spans[card.number])
        ]
        scores = [message["score"] for message in own if message["marked"] and message["score"] is not None]
        listed.append(
            {
                "number": card.number,
                "id": card.id,
                "kind": card.kind,
                "score": max(scores, default=None),
                "flagged": any(message["flagged"] for message in own),
                "length": card.length,
                "reports": reasons.get(card.conversation, {}) if card.kind == REPORT else {},
                "claimed_by": held.get(card.number),
                "instances": own,
            }
        )
    return listed


def _conditions(filters: Filters) -> list[Any]:
    kinds = {
        "flags": cards.c.kind != SAMPLE,
        "reports": cards.c.kind == REPORT,
        "sample": cards.c.kind == SAMPLE,
    }
    conditions = [kinds[filters.view]]
    if filters.state != "all":
        conditions.append(cards.c.is_open == (filters.state == "open"))
    if filters.state == "decided":  # an erased card is closed too
        conditions.append(
            sa.exists()
            .select_from(MARKED)
            .where(marks.c.card == cards.c.number, messages.c.label.is_not(None))
        )
    own: list[Any] = []  # they hold of one and the same marked message
    if filters.category and filters.view != "sample":
        named = tags.c.name.in_([filters.category, f"category:{filters.category}"])
        own.append(sa.exists().where(tags.c.message == messages.c.number, named))
    if filters.author:
        own.append(_lower(messages.c.author) == filters.author.lower())
    if own:
        conditions.append(sa.exists().select_from(MARKED).where(marks.c.card == cards.c.number, *own))
    if query := filters.search.lower():
        is_found = _lower(messages.c.text).contains(query, autoescape=True)
        is_found |= (_lower(messages.c.author) == query) | (_lower(messages.c.id) == query)
        is_named = _lower(conversations.c.id).contains(query, autoescape=True)
        conditions.append(
            sa.exists().where(messages.c.conversation == cards.c.conversation, is_found)
            | sa.exists().where(conversations.c.number == cards.c.conversation, is_named)
        )
    return conditions


def _lower(column: sa.Column[str]) -> sa.Function[str]:
    return sa.func.lower(column, type_=tables.Words())


def _spans(places: Any, context: int) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for place in sorted(places):
        first = spans.pop()[0] if spans and place - context <= spans[-1][1] + 1 else place - context
        spans.append((first, place + context))
    return spans


def _messages(
    connection: sa.Connection, spans: list[tuple[int, int, int]]
) -> dict[int, list[dict[str, Any]]]:
    query = sa.select(messages, decisions.c.reviewer).outerjoin(
        decisions, decisions.c.number == messages.c.decision
    )
    found: dict[int, dict[str, Any]] = {}
    for start in range(0, len(spans), 100):
        wanted = sa.or_(
            *(
                (messages.c.conversation == own) & messages.c.place.between(first, last)
                for own, first, last in spans[start : start + 100]
            )
        )
        rows = connection.execute(query.where(wanted)).mappings()
        some: dict[int, Any] = {
            row["number"]: dict(row, category_flags=[], flagged_by=[], highlights=[]) for row in rows
        }
        numbers = sa.select(messages.c.number).where(wanted)
        for tag in connection.execute(tags.select().where(tags.c.message.in_(numbers))):
            if tag.message in some:  # a writer may have come between the two
                some[tag.message]["category_flags" if tag.kind == tables.CATEGORY else tag.kind].append(
                    tag.name
                )
        for own in connection.execute(
            tables.highlights.select().where(tables.highlights.c.message.in_(numbers))
        ):
            if own.message in some:
                some[own.message]["highlights"].append({"start": own.start, "end": own.stop})
        found |= some
    of_conversations = defaultdict(list)
    for message in sorted(found.values(), key=lambda own: (own["place"], own["version"])):
        of_conversations[message["conversation"]].append(message)
    return of_conversations


def _reasons(connection: sa.Connection, numbers: list[int]) -> dict[int, dict[str, int]]:
    own, reasons = tables.reports.c, defaultdict[int, dict[str, int]](dict)
    query = sa.select(own.conversation, own.reason, sa.func.count()).where(own.conversation.in_(numbers))
    for number, reason, total in (
        connection.execute(query.group_by(own.conversation, own.reason)) if numbers else ()
    ):
        reasons[number][reason] = total
    return reasons


def _as_shown(message: dict[str, Any], is_marked: bool, is_blind: bool) -> dict[str, Any]:
    own = {name: message[name] for name in ("number", "id", "author", "time", "label", "changes", "version")}
    own |= {
        "text": message["text"],
        "by": message["reviewer"],
        "marked": is_marked,
        "score": None,
        "flagged": False,
    }
    if message["text"] is None:
        return own | {"text": "(erased)", "marked": False, "erased": True}
    if is_blind:
        return own
    return own | {
        name: message[name] for name in ("score", "flagged", "category_flags", "flagged_by", "highlights")
    }
