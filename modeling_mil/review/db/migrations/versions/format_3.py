"""Format 3: one card and one holder for a conversation, a sample with labels of its own, and daily counts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from modeling_mil.review.db.tables import SAMPLE, Words, digest_of

revision = "3"
down_revision = "2"
USERS_WORDS = {
    "messages": ["text", "author", "id", "key"],
    "conversations": ["id", "key"],
    "reports": ["reason"],
}
RANK_MARKS = """
UPDATE marks SET rank = (
    SELECT CASE WHEN c.kind = 'sample' THEN c.rank ELSE coalesce(m.score, 0)
        + CASE WHEN c.kind = 'report' THEN 1 ELSE 0 END
        + CASE WHEN m.flagged AND EXISTS (SELECT 1 FROM tags WHERE message = m.number AND name = 'severe')
            THEN 2 ELSE 0 END END
    FROM cards c, messages m WHERE c.number = marks.card AND m.number = marks.message)
"""
# A conversation keeps its first card, which takes the marks of its others.
JOIN_CARDS = [
    """CREATE TEMPORARY TABLE joined AS
    SELECT (SELECT min(f.number) FROM cards f WHERE f.conversation = c.conversation AND f.kind <> 'sample')
        AS card, message, max(marks.rank) AS rank
    FROM marks JOIN cards c ON c.number = marks.card WHERE c.kind <> 'sample' GROUP BY 1, 2""",
    "DELETE FROM marks WHERE card IN (SELECT number FROM cards WHERE kind <> 'sample')",
    "INSERT INTO marks (card, message, rank) SELECT card, message, rank FROM joined",
    """UPDATE cards SET
        kind = (SELECT max(o.kind) FROM cards o
            WHERE o.conversation = cards.conversation AND o.kind <> 'sample'),
        opened_at = coalesce((SELECT min(o.opened_at) FROM cards o
            WHERE o.conversation = cards.conversation AND o.kind <> 'sample' AND o.is_open), opened_at)
    WHERE kind <> 'sample'""",
    "DELETE FROM cards WHERE kind <> 'sample' AND NOT EXISTS (SELECT 1 FROM marks WHERE card = cards.number)",
    "DROP TABLE joined",
    """UPDATE cards SET
        is_open = EXISTS (SELECT 1 FROM marks JOIN messages m ON m.number = message
            WHERE card = cards.number AND state = 'undecided'),
        rank = (SELECT coalesce(max(marks.rank) FILTER (WHERE state = 'undecided'), max(marks.rank))
            FROM marks JOIN messages m ON m.number = message WHERE card = cards.number)
    WHERE kind <> 'sample'""",
    "UPDATE queue SET open = (SELECT count(*) FROM cards WHERE is_open AND kind <> 'sample')",
]
COUNT_FLAGS = [
    """INSERT INTO traffic (day, name, count)
    SELECT date(added_at), 'flags', count(*) FROM messages WHERE flagged GROUP BY 1""",
    """INSERT INTO traffic (day, name, count)
    SELECT date(added_at), 'category:' || name, count(*) FROM messages JOIN tags ON message = number
    WHERE flagged AND kind = 'category' GROUP BY 1, 2""",
]


def upgrade() -> None:
    """Bring a queue of format 2 to format 3."""
    connection = op.get_bind()
    _add_columns()
    _make_tables()
    op.execute("UPDATE messages SET state = 'decided' WHERE label IS NOT NULL")
    op.execute("UPDATE messages SET state = 'erased' WHERE text IS NULL")
    for statement in (RANK_MARKS, *JOIN_CARDS, *COUNT_FLAGS):
        connection.exec_driver_sql(statement)
    _copy_undecided_samples(connection)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA user_version = {revision}")
        return
    op.execute("ALTER TABLE queue ALTER revision TYPE bigint")
    # Statistics hold common values, and would outlast an erasure. Setting a column's type drops those
    # there are.
    for table, names in USERS_WORDS.items():
        for name in names:
            op.execute(f"ALTER TABLE {table} ALTER {name} TYPE text")
            op.execute(f"ALTER TABLE {table} ALTER {name} SET STATISTICS 0")


def _add_columns() -> None:
    def add(table: str, name: str, kind: Any, default: Any = None) -> None:
        op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default))

    add("queue", "erasures", sa.Integer, "0")
    add("queue", "sample_share", sa.Double)
    add("messages", "identity", Words)
    add("messages", "state", sa.String(16), "undecided")
    add("messages", "copy_of", sa.Integer)
    add("marks", "rank", sa.Double, "0")
    add("reports", "digest", sa.String(32))
    add("reports", "is_guess", sa.Boolean, sa.false())
    add("samples", "traffic", sa.String(32))
    for name in ("score", "threshold"):
        add("samples", name, sa.Double)
    for name in ("flagged", "always", "never"):
        add("samples", name, sa.Boolean)
    add("decisions", "nonce", sa.String(16))
    for name in ("answers_report", "is_measure"):
        add("decisions", name, sa.Boolean, sa.false())
    op.create_index("ix_messages_copy_of", "messages", ["copy_of"])
    op.create_index("ix_reports_digest", "reports", ["digest"])


def _make_tables() -> None:
    op.drop_table("claims")  # they lapse within minutes
    op.create_table(
        "claims",
        sa.Column("reviewer", Words, primary_key=True),
        sa.Column("conversation", sa.Integer, nullable=False, unique=True),
        sa.Column("until", sa.DateTime, nullable=False),
    )
    op.create_table(
        "traffic",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("name", Words, primary_key=True),
        sa.Column("count", sa.BigInteger, nullable=False),
    )


def _copy_undecided_samples(connection: sa.Connection) -> None:
    """A sampled message that was decided keeps its one label."""
    stored = sa.MetaData()
    messages, samples, marks, cards = (
        sa.Table(name, stored, autoload_with=connection) for name in ("messages", "samples", "marks", "cards")
    )
    query = sa.select(messages, marks.c.card).join(marks, marks.c.message == messages.c.number)
    query = query.join(cards, cards.c.number == marks.c.card)
    waiting = connection.execute(query.where(cards.c.kind == SAMPLE, messages.c.state == "undecided"))
    last = connection.scalar(sa.select(sa.func.max(messages.c.number))) or 0
    for number, found in enumerate(waiting.mappings().all(), last + 1):
        row = dict(found)
        card = row.pop("card")
        copy = {"number": number, "copy_of": row["number"], "digest": digest_of(row["digest"], SAMPLE)}
        connection.execute(messages.insert().values(row | copy | {"marked": False, "changes": 0}))
        connection.execute(samples.update().where(samples.c.message == row["number"]).values(message=number))
        connection.execute(marks.update().where(marks.c.card == card).values(message=number))
