"""The queue's tables. Times are in UTC. `docs/queue.md` says what each column holds."""

import hashlib
import re
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, DateTime, Double, Integer, String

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


def _own(name: str, kind: Any, **settings: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **settings)


def _number() -> Column[int]:
    return Column("number", Integer, primary_key=True, autoincrement=False)


metadata = sa.MetaData()
# One row. Each writer first locks it, so numbers are given and committed in order.
queue = sa.Table(
    "queue",
    metadata,
    Column("id", String(32), primary_key=True),
    _own("revision", BigInteger),
    *(_own(name, Integer) for name in ("open", "open_samples", "confirmed", "dismissed", "agreed")),
    _own("erasures", Integer),
    Column("sample_share", Double),  # as a lead set it; until then the service's flag holds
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
    Column("identity", Words),
    _own("state", String(16)),
    Column("copy_of", Integer, index=True),  # a sampled message is copied, so that its label is its own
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
    _own("rank", Double),
)
reports = sa.Table(
    "reports",
    metadata,
    _own("conversation", Integer, index=True),
    _own("message", Integer),
    _own("reason", Words),
    _own("at", DateTime),
    Column("digest", String(32), index=True),  # of the report's own id
    _own("is_guess", Boolean),
)
samples = sa.Table(
    "samples",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("draw", String(32), primary_key=True),
    _own("weight", Double),
    _own("at", DateTime),
    # How it was drawn and flagged, as in `records.Drawing`. A sample of format 2 has none of these.
    Column("traffic", String(32)),
    *(Column(name, Double) for name in ("score", "threshold")),
    *(Column(name, Boolean) for name in ("flagged", "always", "never")),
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
    Column("nonce", String(16)),  # so that no id repeats after a backup is restored
    _own("answers_report", Boolean),  # it replaces a decision that a report had put in question
    _own("is_measure", Boolean),  # a sample's label on a message that was decided; the feed leaves it out
)
traffic = sa.Table(
    "traffic",
    metadata,
    Column("day", sa.Date, primary_key=True),
    Column("name", Words, primary_key=True),
    _own("count", BigInteger),
)
claims = sa.Table(
    "claims",
    metadata,
    Column("reviewer", Words, primary_key=True),
    _own("conversation", Integer, unique=True),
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
