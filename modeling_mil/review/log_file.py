"""A queue's log of decisions as a file, which `--decisions` takes too."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..data.cells import inert
from ..store.database import Database
from ..store.labels import events

COLUMNS = (
    *("number", "decided_at", "reviewer", "action", "label", "bag_id", "message_id"),
    *("bag_key", "instance_key", "text_hash", "format_version", "id", "identity"),
)


def write_log(database: Database, path: Path) -> int:
    """Write the whole log as CSV or JSON Lines, and give its number of entries."""
    is_table = path.suffix.lower() == ".csv"
    count = 0
    with path.open(
        "w", encoding="utf-8-sig" if is_table else "utf-8", errors="backslashreplace", newline=""
    ) as file:
        writer = csv.writer(file)
        if is_table:
            writer.writerow(COLUMNS)
        for event in _all_events(database):
            count += 1
            if is_table:
                writer.writerow(inert(event[name]) for name in COLUMNS)
            else:
                print(json.dumps(event), file=file)
    return count


def _all_events(database: Database) -> Iterator[dict[str, Any]]:
    after = 0
    while found := events(database, after, 5000):
        yield from found
        after = found[-1]["number"]
