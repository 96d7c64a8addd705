"""Reading the queue as a reviewer sees it: cards, each with its marked messages and their context."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from . import tables
from .marking import MARKED, WAITS
from .search import equals
from .states import UNDECIDED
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

CONTEXT = {FLAG: 5, REPORT: 25, SAMPLE: 3}  # messages on each side of a marked one
MOST_MARKS = 20  # of a card's undecided messages, and of its others; the rest follow as those are decided
MOST_OF_AN_AUTHOR = 500  # in one conversation, the latest
Card = dict[str, Any]


def totals(connection: sa.Connection) -> dict[str, int]:
    """Give the queue's counts, and its revision."""
    counts = [column for column in queue.c if column.name not in ("id", "sample_share")]
    return dict(connection.execute(sa.select(*counts)).mappings().one())


def holders(connection: sa.Connection, reviewer: str) -> dict[int, str]:
    """Say who else holds which conversation."""
    held = sa.select(claims).where(claims.c.reviewer != reviewer, claims.c.until > tables.now())
    return {claim.conversation: claim.reviewer for claim in connection.execute(held)}


def shown(connection: sa.Connection, numbers: Sequence[int], reviewer: str, author: str = "") -> list[Card]:
    """Give these cards, in this order. With an author, each also shows all of that author's messages."""
    query = sa.select(cards, conversations.c.id, conversations.c.length)
    query = query.join(conversations, conversations.c.number == cards.c.conversation)
    found = {row.number: row for row in connection.execute(query.where(cards.c.number.in_(numbers)))}
    listed = [found[number] for number in numbers if number in found]
    marked = _marked(connection, numbers)
    spans = {card.number: _spans(marked[card.number].values(), CONTEXT[card.kind]) for card in listed}
    for card in (card for card in listed if author and card.kind != SAMPLE):
        spans[card.number] += _spans(_places_of(connection, card.conversation, author), 0)
    stored = _messages(
        connection, [(card.conversation, *span) for card in listed for span in spans[card.number]]
    )
    reports = _reports(connection, [card.conversation for card in listed if card.kind == REPORT])
    held = holders(connection, reviewer)
    views = []
    for card in listed:
        near = [
            message
            for message in stored[card.conversation]
            if any(first <= message["place"] <= last for first, last in spans[card.number])
        ]
        if card.kind == SAMPLE:
            view = _blind(near, marked[card.number])
        else:
            view = _in_full(near, reports[card.conversation])
        names = {name: getattr(card, name) for name in ("number", "conversation", "id", "kind", "length")}
        views.append(names | view | {"claimed_by": held.get(card.conversation)})
    return views


def _blind(near: list[dict[str, Any]], marked: dict[int, int]) -> Card:
    """A sample's card gives no score, flag, highlight or other decision to lean on."""
    replaced = {message["copy_of"] for message in near if message["number"] in marked}
    instances = []
    for message in near:
        if message["number"] in marked:
            instances.append(_as_shown(message, is_marked=True))
        elif message["copy_of"] is None and message["number"] not in replaced:
            hidden = {"label": None, "by": None, "changes": 0, "is_context": True}
            instances.append(_as_shown(message, is_marked=False) | hidden)
    return {"score": None, "flagged": False, "reports": {}, "instances": instances}


def _in_full(near: list[dict[str, Any]], reports: list[sa.Row]) -> Card:
    instances = []
    for message in (message for message in near if message["copy_of"] is None):
        view = _as_shown(message, message["marked"])
        if message["text"] is not None:
            view |= {
                name: message[name]
                for name in ("score", "flagged", "category_flags", "flagged_by", "highlights")
            }
        view["reports"] = sum(report.total for report in reports if report.message == message["number"])
        view["is_guess"] = all(report.is_guess for report in reports if report.message == message["number"])
        instances.append(view)
    reasons: dict[str, int] = defaultdict(int)
    for report in reports:
        reasons[report.reason] += report.total
    scores = [message["score"] for message in instances if message["marked"] and message["score"] is not None]
    return {
        "score": max(scores, default=None),
        "flagged": any(message["flagged"] for message in instances),
        "reports": dict(reasons),
        "instances": instances,
    }


def _as_shown(message: dict[str, Any], is_marked: bool) -> dict[str, Any]:
    view = {
        name: message[name]
        for name in ("number", "id", "author", "time", "text", "label", "changes", "version")
    }
    view |= {"by": message["reviewer"], "marked": is_marked, "score": None, "flagged": False}
    view["is_reopened"] = message["state"] == UNDECIDED and message["label"] is not None
    if message["text"] is None:
        view |= {"text": "(erased)", "marked": False, "erased": True}
    return view


def _marked(connection: sa.Connection, numbers: Sequence[int]) -> dict[int, dict[int, int]]:
    """Give each card's worst undecided messages and its last decided ones, with their places."""
    order = [
        sa.case((WAITS, marks.c.rank)).desc(),
        messages.c.decision.desc().nulls_last(),
        marks.c.message.desc(),
    ]
    position = sa.func.row_number().over(partition_by=[marks.c.card, messages.c.state], order_by=order)
    query = sa.select(marks.c.card, marks.c.message, messages.c.place, position.label("position"))
    ranked = query.select_from(MARKED).where(marks.c.card.in_(numbers)).subquery()
    marked: dict[int, dict[int, int]] = defaultdict(dict)
    for row in connection.execute(ranked.select().where(ranked.c.position <= MOST_MARKS)):
        marked[row.card][row.message] = row.place
    return marked


def _places_of(connection: sa.Connection, conversation: int, author: str) -> Iterable[int]:
    is_theirs = (messages.c.conversation == conversation) & equals(messages.c.author, author)
    query = sa.select(messages.c.place).where(is_theirs).order_by(messages.c.place.desc())
    return connection.scalars(query.limit(MOST_OF_AN_AUTHOR))


def _reports(connection: sa.Connection, numbers: list[int]) -> dict[int, list[sa.Row]]:
    columns = [tables.reports.c[name] for name in ("conversation", "message", "reason", "is_guess")]
    query = (
        sa.select(*columns, sa.func.count().label("total")).where(columns[0].in_(numbers)).group_by(*columns)
    )
    reports = defaultdict(list)
    for row in connection.execute(query) if numbers else ():
        reports[row.conversation].append(row)
    return reports


def _spans(places: Iterable[int], context: int) -> list[tuple[int, int]]:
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
                (messages.c.conversation == conversation) & messages.c.place.between(first, last)
                for conversation, first, last in spans[start : start + 100]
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
        for highlight in connection.execute(
            tables.highlights.select().where(tables.highlights.c.message.in_(numbers))
        ):
            if highlight.message in some:
                some[highlight.message]["highlights"].append(
                    {"start": highlight.start, "end": highlight.stop}
                )
        found |= some
    of_conversations = defaultdict(list)
    for message in sorted(found.values(), key=lambda row: (row["place"], row["version"])):
        of_conversations[message["conversation"]].append(message)
    return of_conversations
