"""Format 2: a new queue, or one of format 1, which held JSON inside text columns and had no revision."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

from modeling_mil.data.message_keys import first_message_key, instance_keys, text_hash
from modeling_mil.review.db.migrations import format_2_tables as tables
from modeling_mil.review.db.rows import Rows, message_row
from modeling_mil.review.db.tables import APPLICATION_ID, FLAG, digest_of

revision = "2"
down_revision = None
FIRST_FORMAT = ("conversations", "messages", "log", "claims", "sign_ins", "failed_tries", "totals")
ONLY_GROWS = {
    "sqlite": [
        f"CREATE TRIGGER no_{change} BEFORE {change} ON decisions BEGIN SELECT RAISE(ABORT, 'the log only "
        "grows'); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE FUNCTION only_grows() RETURNS trigger AS $$ BEGIN RAISE 'the log only grows'; END $$ "
        "LANGUAGE plpgsql",
        "CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE ON decisions EXECUTE FUNCTION only_grows()",
    ],
}


def upgrade() -> None:
    """Make the tables of format 2, and move a queue of format 1 into them."""
    connection = op.get_bind()
    had_tables = sa.inspect(connection).has_table("log")
    for name in FIRST_FORMAT if had_tables else ():
        op.rename_table(name, f"old_{name}")
    tables.metadata.create_all(connection)
    connection.execute(tables.queue.insert().values(id=secrets.token_hex(8)))
    if had_tables:
        _copy_conversations(connection)
        _copy_log(connection)
        for name in FIRST_FORMAT:
            op.drop_table(f"old_{name}")
    for statement in ONLY_GROWS[connection.dialect.name]:
        connection.exec_driver_sql(statement)
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")


def _copy_conversations(connection: sa.Connection) -> None:
    found = connection.exec_driver_sql(
        "SELECT m.*, c.key AS unique_key, bag_key, id "
        "FROM old_messages m JOIN old_conversations c ON c.number = conversation ORDER BY conversation, "
        "m.number"
    ).mappings()
    rows = Rows(connection)
    twins = Counter[str]()
    card = 0
    opened = 0
    for number, group in groupby(found, lambda row: row["conversation"]):
        old = list(group)
        bag_id = json.loads(old[0]["id"])
        key = json.loads(old[0]["bag_key"])
        records = list(_records(old, key != bag_id))
        if key != bag_id and old[0]["record"]:
            key = first_message_key(records[0]["key"])
        twins[key] += key != bag_id
        digest = digest_of(f"{key}#{twins[key]}" if key != bag_id else key)
        marked = [place for place, row in enumerate(old) if row["marked"] or row["label"] is not None]
        sizes = {"length": len(old), "last_marked": max(marked, default=0)}
        rows.add(tables.conversations, number=number, digest=digest, id=bag_id, key=key, **sizes)
        for place, (stored, record) in enumerate(zip(old, records, strict=True)):
            row = message_row(record, stored["number"], number, digest, place)
            row |= {name: stored[name] for name in ("label", "decision")} | {"marked": place in marked}
            row["added_at"] = _naive(datetime.fromtimestamp(stored["added_at"], UTC))
            rows.add(tables.messages, **{name: row[name] for name in tables.messages.c.keys()})  # noqa: SIM118
            rows.add_flags(stored["number"], record)
        if marked:
            card += 1
            is_open = any(old[place]["label"] is None and old[place]["record"] for place in marked)
            opened += is_open
            at = _naive(datetime.fromtimestamp(old[marked[0]]["added_at"], UTC))
            rows.add(
                tables.cards,
                number=card,
                conversation=number,
                kind=FLAG,
                rank=0,  # format 3 ranks it
                is_open=is_open,
                opened_at=at,
            )
            for place in marked:
                rows.add(tables.marks, card=card, message=old[place]["number"])
        if number % 1000 == 0:
            rows.flush()
    rows.flush()
    totals = (
        connection.exec_driver_sql("SELECT confirmed, dismissed, agreed FROM old_totals").mappings().one()
    )
    connection.execute(tables.queue.update().values(open=opened, **totals))


def _records(old: list[Any], id_is_position: bool) -> Iterator[dict[str, Any]]:
    """Give a conversation's messages under today's keys. An erased message keeps the key that it had."""
    records = [json.loads(row["record"] or '{"text": null}') for row in old]
    bag: Any = {
        f"instance_{name}s": [record.get(name) for record in records] for name in ("id", "author", "time")
    }
    keys = instance_keys(bag | {"texts": [record["text"] or "" for record in records]}, id_is_position)
    for row, record, key in zip(old, records, keys, strict=True):
        stored = json.loads(row["key"])
        text = record["text"]
        if text is None:
            record |= {
                "category_flags": json.loads(row["categories"]),
                "id": stored[3:] if stored.startswith("id:") else None,
            }
        known = {
            "key": stored if text is None else key,
            "text_hash": None if text is None else text_hash(text),
        }
        yield record | known | {"flagged": bool(row["flagged"])}


def _copy_log(connection: sa.Connection) -> None:
    """An entry now holds the label that stood after it, which for an undo only a replay can tell."""
    entries = {
        entry["number"]: entry
        for entry in connection.exec_driver_sql("SELECT * FROM old_log ORDER BY number").mappings()
    }
    stands: dict[int, int | None] = {
        row.number: row.decision for row in connection.exec_driver_sql("SELECT * FROM old_messages")
    }
    rows = Rows(connection)
    for entry in reversed(entries.values()):
        label = entries[stood]["label"] if (stood := stands[entry["message"]]) else None
        stands[entry["message"]] = entry["previous"]
        copied = {name: entry[name] for name in ("number", "token", "message", "previous", "reviewer")}
        action = "undo" if entry["label"] is None else "decide"
        rows.add(
            tables.decisions,
            **copied,
            action=action,
            label=label,
            at=_naive(datetime.fromisoformat(entry["at"])),
        )
    rows.flush()


def _naive(moment: datetime) -> datetime:
    return moment.replace(tzinfo=None)
