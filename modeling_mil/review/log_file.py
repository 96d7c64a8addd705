"""A queue's log of decisions as a file, which `--decisions` takes too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..data.spreadsheets import write_table
from ..fast_json import json_line
from .db.database import Database
from .db.labels import events

COLUMNS = (
    *("number", "decided_at", "reviewer", "action", "label", "bag_id", "message_id"),
    *("bag_key", "instance_key", "text_hash", "format_version", "id", "identity"),
)


def write_log(database: Database, path: Path) -> int:
    """Write the whole log as CSV or JSON Lines, and give its number of entries."""
    entries = list(_all_events(database))
    if path.suffix.lower() == ".csv":
        write_table(path, COLUMNS, ([entry[name] for name in COLUMNS] for entry in entries))
    else:
        path.write_bytes(b"".join(map(json_line, entries)))
    return len(entries)


def _all_events(database: Database) -> Iterator[dict[str, Any]]:
    after = 0
    while found := events(database, after, 5000):
        yield from found
        after = found[-1]["number"]
