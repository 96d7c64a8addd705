"""The queue's tables. Times are in UTC. `docs/reference.md` says what each column holds."""

import hashlib
import re
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Double, Integer, String

APPLICATION_ID = int.from_bytes(b"MILq")  # marks a SQLite file as a queue
# The kinds of card.
FLAG = "flag"
REPORT = "report"
SAMPLE = "sample"
# The kinds of tag.
CATEGORY = "category"
FLAGGED_BY = "flagged_by"
ESCAPE = "\uffff"
UNSTORABLE = re.compile(f"[\0\ud800-\udfff{ESCAPE}]")
ESCAPED = re.compile(f"{ESCAPE}([0-9a-f]{{4}})")


class Words(sa.TypeDecorator[str]):
    """A user's text.

    A NUL or half an emoji, which a database refuses, is stored as an escape and its code.
    """

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        """Give a text as the database can store it."""
        return value and UNSTORABLE.sub(lambda found: f"{ESCAPE}{ord(found[0]):04x}", value)

    def process_result_value(self, value: str | None, dialect: Any) -> str | None:
        """Give a stored text as it was."""
        return value and ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)


def now() -> datetime:
    """Give the time in UTC, with no zone, as the tables hold it."""
    return datetime.now(UTC).replace(tzinfo=None)


def digest_of(*keys: str) -> str:
    """Hash some names into one.

    It can be indexed however long a key is, and stays when an id is erased.
    """
    return hashlib.sha256(ascii(keys).encode()).hexdigest()[:32]


def _required(name: str, kind: Any, **settings: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **settings)


def _number() -> Column[int]:
    return Column("number", Integer, primary_key=True, autoincrement=False)


metadata = sa.MetaData()
# One row. Each writer first locks it, so numbers are given and committed in order.
queue = sa.Table(
    "queue",
    metadata,
    Column("id", String(32), primary_key=True),
    _required("revision", BigInteger),
    *(_required(name, Integer) for name in ("open", "open_samples", "confirmed", "dismissed", "agreed")),
    _required("erasures", Integer),
    Column("sample_share", Double),  # as a lead set it; until then the service's flag holds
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
    Column("identity", Words),
    _required("state", String(16)),
    Column("copy_of", Integer, index=True),  # a sampled message is copied, so that its label is its own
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
    _required("rank", Double),
)
reports = sa.Table(
    "reports",
    metadata,
    _required("conversation", Integer, index=True),
    _required("message", Integer),
    _required("reason", Words),
    _required("at", DateTime),
    Column("digest", String(32), index=True),  # of the report's own id
    _required("is_guess", Boolean),
)
samples = sa.Table(
    "samples",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("draw", String(32), primary_key=True),
    _required("weight", Double),
    _required("at", DateTime),
    # How it was drawn and flagged, as in `records.Drawing`. A sample of format 2 has none of these.
    Column("traffic", String(32)),
    *(Column(name, Double) for name in ("score", "threshold")),
    *(Column(name, Boolean) for name in ("flagged", "always", "never")),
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
    Column("nonce", String(16)),  # so that no id repeats after a backup is restored
    _required("answers_report", Boolean),  # it replaces a decision that a report had put in question
    _required("is_measure", Boolean),  # a sample's label on a decided message; the feed leaves it out
)
traffic = sa.Table(
    "traffic",
    metadata,
    Column("day", sa.Date, primary_key=True),
    Column("name", Words, primary_key=True),
    _required("count", BigInteger),
)
claims = sa.Table(
    "claims",
    metadata,
    Column("reviewer", Words, primary_key=True),
    _required("conversation", Integer, unique=True),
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


def next_number(connection: sa.Connection, table: sa.Table) -> int:
    """Give the number of a table's next row. The caller must hold the turn to write."""
    return (connection.scalar(sa.select(sa.func.max(table.c.number))) or 0) + 1
