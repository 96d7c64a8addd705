"""The tables as format 2 had them. They never change."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, DateTime, Double, Integer, String

from ..tables import Words


def _own(name: str, kind: Any, **settings: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **settings)


def _number() -> Column[int]:
    return Column("number", Integer, primary_key=True, autoincrement=False)


metadata = sa.MetaData()
queue = sa.Table(
    "queue",
    metadata,
    Column("id", String(32), primary_key=True),
    *(
        _own(name, Integer, default=0)
        for name in ("revision", "open", "open_samples", "confirmed", "dismissed", "agreed")
    ),
)
conversations = sa.Table(
    "conversations",
    metadata,
    _number(),
    _own("digest", String(32), unique=True),
    _own("id", Words),
    _own("key", Words),
    _own("length", Integer),
    _own("last_marked", Integer),
)
messages = sa.Table(
    "messages",
    metadata,
    _number(),
    _own("conversation", Integer),
    _own("place", Integer),
    _own("version", Integer),
    _own("digest", String(32), index=True),
    _own("key", Words),
    Column("id", Words),
    Column("author", Words),
    Column("time", Words),
    Column("text", Words),
    Column("text_hash", String(16)),
    Column("score", Double),
    _own("flagged", Boolean),
    _own("marked", Boolean),
    Column("model", String(32)),
    _own("added_at", DateTime, index=True),
    Column("label", Integer),
    Column("decision", Integer),
    _own("changes", Integer),
    sa.Index("messages_in_order", "conversation", "place"),
)
tags = sa.Table(
    "tags", metadata, _own("message", Integer, index=True), _own("kind", String(16)), _own("name", Words)
)
highlights = sa.Table(
    "highlights",
    metadata,
    _own("message", Integer, index=True),
    _own("start", Integer),
    _own("stop", Integer),
)
cards = sa.Table(
    "cards",
    metadata,
    _number(),
    _own("conversation", Integer, index=True),
    _own("kind", String(16)),
    _own("rank", Double),
    _own("is_open", Boolean),
    _own("opened_at", DateTime),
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
    _own("conversation", Integer, index=True),
    _own("message", Integer),
    _own("reason", Words),
    _own("at", DateTime),
)
samples = sa.Table(
    "samples",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("draw", String(32), primary_key=True),
    _own("weight", Double),
    _own("at", DateTime),
)
decisions = sa.Table(
    "decisions",
    metadata,
    _number(),
    _own("token", Words, unique=True),
    _own("message", Integer),
    _own("action", String(16)),
    Column("label", Integer),
    Column("previous", Integer),
    _own("reviewer", Words),
    _own("at", DateTime, index=True),
)
claims = sa.Table(
    "claims",
    metadata,
    Column("reviewer", Words, primary_key=True),
    _own("card", Integer, unique=True),
    _own("until", DateTime),
)
reviewers = sa.Table(
    "reviewers",
    metadata,
    Column("name", Words, primary_key=True),
    Column("key_hash", String(64), unique=True),
    _own("is_lead", Boolean),
)
sign_ins = sa.Table(
    "sign_ins",
    metadata,
    Column("digest", String(64), primary_key=True),
    _own("reviewer", Words),
    _own("until", DateTime),
)
failed_tries = sa.Table(
    "failed_tries", metadata, _own("client", Words), _own("name", Words), _own("until", DateTime)
)
webhooks = sa.Table(
    "webhooks",
    metadata,
    Column("digest", String(32), primary_key=True),
    _own("delivered", Integer),
    Column("sender", String(32)),
    _own("until", DateTime),
)
