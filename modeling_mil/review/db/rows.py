"""A prediction's messages as rows, and new rows gathered so that each table takes one statement."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from ...model.flags import is_severe
from . import tables
from .states import UNDECIDED
from .tables import next_number

REPORT_RANK = 1.0  # added to a score
SEVERE_RANK = 2.0
Row = dict[str, Any]


class Rows:
    """New rows, which wait so that each table takes them in one statement."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.waiting = defaultdict[sa.Table, list[Row]](list)
        self.numbers: dict[sa.Table, Iterator[int]] = {}

    def next_number(self, table: sa.Table) -> int:
        """Give the number of a table's next row."""
        if table not in self.numbers:
            self.numbers[table] = itertools.count(next_number(self.connection, table))
        return next(self.numbers[table])

    def add(self, table: sa.Table, /, **row: Any) -> Row:
        """Gather a new row.

        The row may still be changed until the next flush.
        """
        self.waiting[table].append(row)
        return row

    def add_message(self, row: Row, message: Mapping[str, Any]) -> Row:
        """Gather a message's row, with its tags and its highlights."""
        self.add_flags(row["number"], message)
        return self.add(tables.messages, **row)

    def add_flags(self, number: int, message: Mapping[str, Any]) -> None:
        """Gather the rows of a message's tags and highlights."""
        for kind, key in ((tables.CATEGORY, "category_flags"), (tables.FLAGGED_BY, "flagged_by")):
            for name in message.get(key, ()):
                self.add(tables.tags, message=number, kind=kind, name=name)
        for highlight in message.get("highlights", ()):
            self.add(tables.highlights, message=number, start=highlight["start"], stop=highlight["end"])

    def flush(self) -> None:
        """Insert the gathered rows."""
        for table, rows in self.waiting.items():
            self.connection.execute(table.insert(), rows)
        self.waiting.clear()


def message_row(message: Mapping[str, Any], number: int, conversation: int, digest: str, place: int) -> Row:
    """Give the row that stores a message.

    `digest` is the conversation's.
    """
    return {
        "number": number,
        "conversation": conversation,
        "place": place,
        "version": 1,
        "digest": tables.digest_of(digest, message["key"]),
        **{name: message.get(name) for name in ("key", "identity", "text", "text_hash", "model")},
        **{
            name: None if message.get(name) is None else str(message[name])
            for name in ("id", "author", "time")
        },
        "score": None if message.get("context") else message.get("score"),
        "flagged": message["flagged"],
        "marked": False,
        "added_at": tables.now(),
        "label": None,
        "decision": None,
        "changes": 0,
        "state": UNDECIDED,
        "copy_of": None,
    }


def rank_of(message: Mapping[str, Any]) -> float:
    """Give a message's rank in the queue, where a severe one comes before all others."""
    return message.get("score", 0) + SEVERE_RANK * is_severe(message)
