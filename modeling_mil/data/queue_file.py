"""The shared queue's SQLite file: its format, and its decisions for whatever learns from them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ..errors import InputError
from ..records import Decision

FORMAT_VERSION = 1  # SQLite's `user_version`
APPLICATION_ID = int.from_bytes(b"MILq")
HEADER = b"SQLite format 3\0"


def is_database(path: str | Path) -> bool:
    return Path(path).is_file() and _header(Path(path)).startswith(HEADER)


def check_queue(path: Path) -> None:
    """By its header alone, since SQLite may write to a file that it merely opens."""
    header = _header(path)
    if not header.startswith(HEADER) or int.from_bytes(header[68:72]) != APPLICATION_ID:
        raise InputError(f"{path} is not a queue of ours, and was left as it is. Give another --queue.")
    if int.from_bytes(header[60:64]) > FORMAT_VERSION:
        raise InputError(f"{path} is from a later release, and was left as it is. Upgrade modeling-mil.")


def queue_decisions(path: str | Path) -> Iterator[Decision]:
    """Those that stand, each with its text unless that has been erased."""
    check_queue(Path(path))
    # Not read-only, so that SQLite can undo what a killed server left half written.
    with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?mode=rw", uri=True)) as database:
        rows = database.execute(
            "SELECT bag_key, messages.key, messages.label, at, record FROM messages "
            "JOIN conversations ON conversations.number = conversation JOIN log ON log.number = decision"
        ).fetchall()
    for bag_key, key, label, at, record in rows:
        entry: Decision = {
            "bag_id": json.loads(bag_key),
            "instance_key": json.loads(key),
            "label": label,
            "decided_at": at,
        }
        if record:
            entry["text"] = json.loads(record)["text"]
        yield entry


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)
