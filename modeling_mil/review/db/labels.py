"""What a queue has to teach, and to tell: its decisions, its sample, its reports and its log."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from ...data.decision_files import FORMAT_VERSION
from ...records import Bag, Decision
from .database import Database
from .tables import SAMPLE, cards, conversations, decisions, marks, messages, queue, reports, samples

IN_CONVERSATION = conversations.c.number == messages.c.conversation
DRAWN = ("traffic", "draw", "score", "threshold", "flagged", "always", "never")


class RestoredError(Exception):
    """A cursor names an entry that the log does not have."""


def standing_decisions(database: Database) -> Iterator[Decision]:
    """Give the decisions, and then the sample. Each has its text, unless that was erased."""
    is_sampled = sa.exists().where(samples.c.message == messages.c.number)
    query = _labels().where(messages.c.label.is_not(None), ~is_sampled).order_by(messages.c.number)
    with database.reading() as connection:
        rows = connection.execute(query).mappings().all()
    yield from map(_decision, rows)
    yield from sampled(database)


def sampled(database: Database, since: datetime | None = None) -> Iterator[Decision]:
    """Give each sampled message once for each draw, even if it has no label yet."""
    query = (
        _labels()
        .add_columns(cards.c.rank, *(column.label(f"drawn_{column.name}") for column in samples.c))
        .join(samples, samples.c.message == messages.c.number)
        .join(marks, marks.c.message == messages.c.number)
        .join(cards, (cards.c.number == marks.c.card) & (cards.c.kind == SAMPLE))
        .where(samples.c.at >= since if since else sa.true())
    )
    with database.reading() as connection:
        rows = connection.execute(query.order_by(cards.c.rank.desc())).mappings().all()
    for order, row in enumerate(rows):
        entry = _decision(row) | {"weight": row["drawn_weight"], "drawn_at": _iso(row["drawn_at"])}
        if row["drawn_traffic"]:
            entry["drawing"] = {name: row[f"drawn_{name}"] for name in DRAWN} | {"order": order}
        yield entry


def _labels() -> sa.Select[Any]:
    return (
        sa.select(messages, conversations.c.key.label("bag_key"), decisions.c.at)
        .select_from(messages)
        .join(conversations, IN_CONVERSATION)
        .outerjoin(decisions, decisions.c.number == messages.c.decision)
    )


def _decision(row: sa.RowMapping) -> Any:
    names = ("identity", "text", "text_hash", "author", "time", "model")
    return {
        "bag_id": row["bag_key"],
        "instance_key": row["key"],
        "label": row["label"],
        "decided_at": row["at"] and _iso(row["at"]),
        **{name: row[name] for name in names if row[name] is not None},
    }


def queued_bags(database: Database) -> Iterator[Bag]:
    """Yield every conversation, labelled by whether it was reported.

    With no report at all, none has a label.
    """
    with database.reading() as connection:
        reasons = defaultdict(list)
        for number, reason in connection.execute(sa.select(reports.c.conversation, reports.c.reason)):
            reasons[number].append(reason)
        query = sa.select(messages, conversations.c.key.label("bag_key")).join(conversations, IN_CONVERSATION)
        query = query.where(messages.c.text.is_not(None), messages.c.copy_of.is_(None)).order_by(
            messages.c.conversation, messages.c.place, messages.c.version
        )
        rows = connection.execute(query).all()
    for number, group in groupby(rows, lambda row: row.conversation):
        lines = list(group)
        yield {
            "id": lines[0].bag_key,
            "texts": [row.text for row in lines],
            "instance_ids": [row.id for row in lines],
            "instance_authors": [row.author for row in lines],
            "instance_times": [row.time for row in lines],
            "label": int(number in reasons) if reasons else None,
            "reasons": reasons.get(number, []),
        }


def feed(database: Database, cursor: str, most: int) -> tuple[list[dict[str, Any]], str]:
    """Give the events after a cursor, and the next cursor. A cursor is an entry's number and its nonce."""
    number, _, nonce = cursor.partition("_")
    if after := int(number or 0):
        with database.reading() as connection:
            entry = connection.execute(
                sa.select(decisions.c.nonce).where(decisions.c.number == after)
            ).first()
        if not entry or nonce not in ("", entry.nonce):
            raise RestoredError
    found = events(database, after, most, with_measures=False)
    return found, found[-1]["id"].split("_", 2)[2] if found else cursor or "0"


def events(database: Database, after: int, most: int, with_measures: bool = True) -> list[dict[str, Any]]:
    """Give the log's entries past a number, oldest first.

    Each has the label that stood after it, and no text.
    """
    names = [
        conversations.c.id.label("bag_id"),
        conversations.c.key.label("bag_key"),
        messages.c.id.label("message_id"),
    ]
    query = (
        sa.select(decisions, *names, messages.c.key, messages.c.text_hash, messages.c.identity)
        .join(messages, messages.c.number == decisions.c.message)
        .join(conversations, IN_CONVERSATION)
        .where(decisions.c.number > after, sa.true() if with_measures else ~decisions.c.is_measure)
    )
    with database.reading() as connection:
        queue_id = connection.scalar(sa.select(queue.c.id))
        rows = connection.execute(query.order_by(decisions.c.number).limit(most)).all()
    return [
        {
            "id": "_".join(filter(None, ["dec", queue_id, str(row.number), row.nonce])),
            "number": row.number,
            "action": row.action,
            "label": row.label,
            "bag_id": row.bag_id,
            "message_id": row.message_id,
            "reviewer": row.reviewer,
            "decided_at": _iso(row.at),
            "bag_key": row.bag_key,
            "instance_key": row.key,
            "text_hash": row.text_hash,
            "identity": row.identity,
            "format_version": FORMAT_VERSION if row.identity else 2,
        }
        for row in rows
    ]


def _iso(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='milliseconds')}Z"
