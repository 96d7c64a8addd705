"""What a queue has to teach, and to tell: its decisions, its sample, its reports and its log."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from ..data.decision_files import FORMAT_VERSION
from ..records import Bag, Decision
from .database import Database
from .tables import conversations, decisions, messages, queue, reports, samples

IN_CONVERSATION = conversations.c.number == messages.c.conversation


def standing_decisions(database: Database, since: datetime | None = None) -> Iterator[Decision]:
    """Each has its text, unless that was erased. A sampled message is given even if it has no label yet.

    With `since`, only the messages that were drawn from then on.
    """
    drawn = sa.select(
        samples.c.message,
        sa.func.sum(samples.c.weight).label("weight"),
        sa.func.min(samples.c.at).label("drawn_at"),
    )
    weights = (
        drawn.where(samples.c.at >= since if since else sa.true()).group_by(samples.c.message).subquery()
    )
    query = (
        sa.select(
            messages,
            conversations.c.key.label("bag_key"),
            decisions.c.at,
            weights.c.weight,
            weights.c.drawn_at,
        )
        .join(conversations, IN_CONVERSATION)
        .outerjoin(decisions, decisions.c.number == messages.c.decision)
        .outerjoin(weights, weights.c.message == messages.c.number)
        .where(weights.c.weight.is_not(None) | (sa.false() if since else messages.c.label.is_not(None)))
    )
    with database.reading() as connection:
        rows = connection.execute(query.order_by(messages.c.number)).mappings().all()
    for row in rows:
        entry: Any = {
            name: row[name]
            for name in ("text", "text_hash", "weight", "author", "model")
            if row[name] is not None
        }
        if row["weight"]:
            entry["time"] = row["time"] or _iso(row["drawn_at"])
        yield {
            "bag_id": row["bag_key"],
            "instance_key": row["key"],
            "label": row["label"],
            "decided_at": row["at"] and _iso(row["at"]),
            **entry,
        }


def queued_bags(database: Database) -> Iterator[Bag]:
    """Every conversation, labelled by whether it was reported. With no report at all, none has a label."""
    with database.reading() as connection:
        reasons = defaultdict(list)
        for number, reason in connection.execute(sa.select(reports.c.conversation, reports.c.reason)):
            reasons[number].append(reason)
        query = sa.select(messages, conversations.c.key.label("bag_key")).join(conversations, IN_CONVERSATION)
        query = query.where(messages.c.text.is_not(None)).order_by(
            messages.c.conversation, messages.c.place, messages.c.version
        )
        rows = connection.execute(query).all()
    for number, group in groupby(rows, lambda row: row.conversation):
        own = list(group)
        yield {
            "id": own[0].bag_key,
            "texts": [row.text for row in own],
            "instance_ids": [row.id for row in own],
            "instance_authors": [row.author for row in own],
            "instance_times": [row.time for row in own],
            "label": int(number in reasons) if reasons else None,
            "reasons": reasons.get(number, []),
        }


def events(database: Database, after: int, most: int) -> list[dict[str, Any]]:
    """The log's entries past a number, oldest first. Each has the label that stood after it, and no text."""
    names = [
        conversations.c.id.label("bag_id"),
        conversations.c.key.label("bag_key"),
        messages.c.id.label("message_id"),
    ]
    query = (
        sa.select(decisions, *names, messages.c.key, messages.c.text_hash)
        .join(messages, messages.c.number == decisions.c.message)
        .join(conversations, IN_CONVERSATION)
        .where(decisions.c.number > after)
    )
    with database.reading() as connection:
        queue_id = connection.scalar(sa.select(queue.c.id))
        rows = connection.execute(query.order_by(decisions.c.number).limit(most)).all()
    return [
        {
            "id": f"dec_{queue_id}_{row.number}",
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
            "format_version": FORMAT_VERSION,
        }
        for row in rows
    ]


def _iso(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='milliseconds')}Z"
