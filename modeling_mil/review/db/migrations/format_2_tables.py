"""The tables as format 2 had them. They never change."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, DateTime, Double, Integer, String

from ..tables import Words


def _required(name: str, kind: Any, **settings: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **settings)


def _number() -> Column[int]:
    return Column("number", Integer, primary_key=True, autoincrement=False)


metadata = sa.MetaData()
queue = sa.Table(
    "queue",
    metadata,
    Column("id", String(32), primary_key=True),
    *(
        _required(name, Integer, default=0)
        for name in ("revision", "open", "open_samples", "confirmed", "dismissed", "agreed")
    ),
)
conversations = sa.Table(
    "conversations",
    metadata,
    _number(),
    _required("digest", String(32), unique=True),
    _required("id", Words),
    _required("key", Words),
    _required("length", Integer),
    _required("last_marked", Integer),
)
messages = sa.Table(
    "messages",
    metadata,
    _number(),
    _required("conversation", Integer),
    _required("place", Integer),
    _required("version", Integer),
    _required("digest", String(32), index=True),
    _required("key", Words),
    Column("id", Words),
    Column("author", Words),
    Column("time", Words),
    Column("text", Words),
    Column("text_hash", String(16)),
    Column("score", Double),
    _required("flagged", Boolean),
    _required("marked", Boolean),
    Column("model", String(32)),
    _required("added_at", DateTime, index=True),
    Column("label", Integer),
    Column("decision", Integer),
    _required("changes", Integer),
    sa.Index("messages_in_order", "conversation", "place"),
)
tags = sa.Table(
    "tags",
    metadata,
    _required("message", Integer, index=True),
    _required("kind", String(16)),
    _required("name", Words),
)
highlights = sa.Table(
    "highlights",
    metadata,
    _required("message", Integer, index=True),
    _required("start", Integer),
    _required("stop", Integer),
)
cards = sa.Table(
    "cards",
    metadata,
    _number(),
    _required("conversation", Integer, index=True),
    _required("kind", String(16)),
    _required("rank", Double),
    _required("is_open", Boolean),
    _required("opened_at", DateTime),
    sa.Index("cards_by_state", "is_open", "rank", "number"),
    sa.Index("cards_by_rank", "rank", "number"),
    sa.Index("cards_by_kind", "kind", "is_open", "rank", "number"),
)
marks = sa.Table(
    "marks",
    metadata,
    Column("card", Integer, primary_key=True),
    Column("message", Integer, primary_key=True, index=True),
)
reports = sa.Table(
    "reports",
    metadata,
    _required("conversation", Integer, index=True),
    _required("message", Integer),
    _required("reason", Words),
    _required("at", DateTime),
)
samples = sa.Table(
    "samples",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("draw", String(32), primary_key=True),
    _required("weight", Double),
    _required("at", DateTime),
)
decisions = sa.Table(
    "decisions",
    metadata,
    _number(),
    _required("token", Words, unique=True),
    _required("message", Integer),
    _required("action", String(16)),
    Column("label", Integer),
    Column("previous", Integer),
    _required("reviewer", Words),
    _required("at", DateTime, index=True),
)
claims = sa.Table(
    "claims",
    metadata,
    Column("reviewer", Words, primary_key=True),
    _required("card", Integer, unique=True),
    _required("until", DateTime),
)
reviewers = sa.Table(
    "reviewers",
    metadata,
    Column("name", Words, primary_key=True),
    Column("key_hash", String(64), unique=True),
    _required("is_lead", Boolean),
)
sign_ins = sa.Table(
    "sign_ins",
    metadata,
    Column("digest", String(64), primary_key=True),
    _required("reviewer", Words),
    _required("until", DateTime),
)
failed_tries = sa.Table(
    "failed_tries",
    metadata,
    _required("client", Words),
    _required("name", Words),
    _required("until", DateTime),
)
webhooks = sa.Table(
    "webhooks",
    metadata,
    Column("digest", String(32), primary_key=True),
    _required("delivered", Integer),
    Column("sender", String(32)),
    _required("until", DateTime),
)
