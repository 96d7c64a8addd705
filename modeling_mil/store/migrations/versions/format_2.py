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
from modeling_mil.store.database import APPLICATION_ID
from modeling_mil.store.migrations import format_2_tables as tables
from modeling_mil.store.rows import Rows, message_row
from modeling_mil.store.tables import FLAG, digest_of

revision, down_revision = "2", None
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
    rows, twins, card, opened = Rows(connection), Counter[str](), 0, 0
    for number, group in groupby(found, lambda row: row["conversation"]):
        old = list(group)
        bag_id, key = json.loads(old[0]["id"]), json.loads(old[0]["bag_key"])
        records = list(_records(old, key != bag_id))
        if key != bag_id and old[0]["record"]:
            key = first_message_key(records[0]["key"])
        twins[key] += key != bag_id
        digest = digest_of(f"{key}#{twins[key]}" if key != bag_id else key)
        marked = [place for place, own in enumerate(old) if own["marked"] or own["label"] is not None]
        sizes = {"length": len(old), "last_marked": max(marked, default=0)}
        rows.add(tables.conversations, number=number, digest=digest, id=bag_id, key=key, **sizes)
        for place, (own, record) in enumerate(zip(old, records, strict=True)):
            row = message_row(record, own["number"], number, digest, place)
            row |= {name: own[name] for name in ("label", "decision")} | {"marked": place in marked}
            row["added_at"] = _naive(datetime.fromtimestamp(own["added_at"], UTC))
            rows.add(tables.messages, **{name: row[name] for name in tables.messages.c.keys()})  # noqa: SIM118
            rows.add_flags(own["number"], record)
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
    """Under today's keys. An erased message has only the key that it had."""
    records = [json.loads(own["record"] or '{"text": null}') for own in old]
    bag: Any = {f"instance_{name}s": [own.get(name) for own in records] for name in ("id", "author", "time")}
    keys = instance_keys(bag | {"texts": [own["text"] or "" for own in records]}, id_is_position)
    for own, record, key in zip(old, records, keys, strict=True):
        stored, text = json.loads(own["key"]), record["text"]
        if text is None:
            record |= {
                "category_flags": json.loads(own["categories"]),
                "id": stored[3:] if stored.startswith("id:") else None,
            }
        known = {
            "key": stored if text is None else key,
            "text_hash": None if text is None else text_hash(text),
        }
        yield record | known | {"flagged": bool(own["flagged"])}


def _copy_log(connection: sa.Connection) -> None:
    """An entry now holds the label that stood after it, which for an undo only a replay can tell."""
    entries = {
        own["number"]: own
        for own in connection.exec_driver_sql("SELECT * FROM old_log ORDER BY number").mappings()
    }
    stands: dict[int, int | None] = {
        own.number: own.decision for own in connection.exec_driver_sql("SELECT * FROM old_messages")
    }
    rows = Rows(connection)
    for own in reversed(entries.values()):
        label = entries[stood]["label"] if (stood := stands[own["message"]]) else None
        stands[own["message"]] = own["previous"]
        copied = {name: own[name] for name in ("number", "token", "message", "previous", "reviewer")}
        action = "undo" if own["label"] is None else "decide"
        rows.add(
            tables.decisions,
            **copied,
            action=action,
            label=label,
            at=_naive(datetime.fromisoformat(own["at"])),
        )
    rows.flush()


def _naive(moment: datetime) -> datetime:
    return moment.replace(tzinfo=None)
