"""Grouping rows into bags on disk, so that memory does not grow with the file."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, cast

from ..errors import InputError, LabelError
from ..fast_json import from_json, to_json
from ..records import Bag
from . import limits
from .quotes import QuoteDropper
from .rows import Row


class BagStore:
    """Bags in the order of their first rows. Every row is checked before the first bag is given."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._digest = hashlib.sha256()
        self._db = sqlite3.connect("")  # a temporary file, gone when the connection closes
        self._db.execute("CREATE TABLE rows (bag, id, label, size, place, lists, has_quote, follows)")
        self._db.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._stored(rows))
        self._db.executescript(
            """
            CREATE INDEX by_bag ON rows (bag, follows);
            CREATE TABLE bags AS SELECT bag, MIN(rowid) AS first, SUM(size) AS size FROM rows GROUP BY bag;
            CREATE INDEX by_first ON bags (first);
            """
        )
        self._check()

    def __len__(self) -> int:
        return int(self._db.execute("SELECT COUNT(*) FROM bags").fetchone()[0])

    def __iter__(self) -> Iterator[Bag]:
        rows = self._db.execute(
            "SELECT first, id, label, lists FROM bags CROSS JOIN rows USING (bag) ORDER BY first, follows, "
            "rows.rowid"
        )
        for place, (_, group) in enumerate(groupby(rows, itemgetter(0))):
            _, ids, labels, parts = zip(*group, strict=True)
            bag = {"id": str(place) if ids[0] is None else from_json(ids[0])}
            bag |= from_json(parts[0]) if len(parts) == 1 else _joined([*map(from_json, parts)])
            if known := [label for label in labels if label is not None]:
                bag["label"] = known[0]
            yield cast(Bag, bag)

    def drop_quotes(self) -> int:
        """Drop the lines that quote an earlier message, and give their number.

        A message with nothing else goes too.
        """
        self._db.execute("CREATE TABLE quoting AS SELECT DISTINCT bag FROM rows WHERE has_quote")
        dropped = 0
        for [bag] in self._db.execute("SELECT bag FROM quoting"):
            dropper = QuoteDropper()
            rows = self._db.execute(
                "SELECT rowid, lists, has_quote FROM rows WHERE bag = ? ORDER BY follows, rowid", [bag]
            )
            for row, stored, has_quote in rows.fetchall():
                lists = from_json(stored)
                texts = [dropper.without_quotes(text) for text in lists["texts"]]
                if has_quote and not any(texts):
                    self._db.execute("DELETE FROM rows WHERE rowid = ?", [row])
                elif has_quote:
                    self._db.execute(
                        "UPDATE rows SET lists = ? WHERE rowid = ?",
                        [to_json(lists | {"texts": texts}), row],
                    )
            dropped += dropper.dropped
        self._digest.update(str(dropped).encode())
        return dropped

    @property
    def messages(self) -> int:
        """The number of messages in all the bags."""
        return int(self._db.execute("SELECT TOTAL(size) FROM rows").fetchone()[0])

    @property
    def fingerprint(self) -> str:
        """A hash of all the bags, which tells whether a resumed run has the same input."""
        return self._digest.hexdigest()

    def _stored(self, rows: Iterable[Row]) -> Iterator[tuple[Any, ...]]:
        # JSON keeps what SQLite's text can't, such as half an emoji.
        for number, row in enumerate(rows):
            bag_id = None if row.bag_id is None else to_json(row.bag_id)
            lists = to_json(row.lists)
            self._digest.update((bag_id or b"") + lists)
            yield (
                number if row.whole else bag_id,
                bag_id,
                row.label,
                len(row.lists["texts"]),
                row.where,
                lists,
                row.has_quote,
                not row.opens,
            )

    def _check(self) -> None:
        conflicts = (
            "SELECT id FROM rows WHERE id NOT NULL AND label NOT NULL "
            "GROUP BY id HAVING MIN(label) < MAX(label)"
        )
        if conflict := self._db.execute(conflicts).fetchone():
            places = "SELECT place FROM rows WHERE id = ? AND label = ?"
            offensive, clear = (self._db.execute(places, (conflict[0], n)).fetchone()[0] for n in (1, 0))
            raise LabelError(
                f"The conversation {conflict[0].decode()} is labelled offensive at {offensive}, and clear "
                f"at {clear}. Give it one label. If the column labels messages, name it with "
                "--instance_label_column."
            )
        too_large = "SELECT place FROM bags JOIN rows ON rows.rowid = first WHERE bags.size > ?"
        if found := self._db.execute(too_large, (limits.BAG_MESSAGES,)).fetchone():
            raise InputError(
                f"{found[0]} starts a conversation of over {limits.BAG_MESSAGES:,} messages. "
                "Check --bag_column, or cut it up with --split_after or --split_every."
            )


def _joined(parts: list[dict[str, list[Any]]]) -> dict[str, Any]:
    """Join the lists of a bag's rows. A row that lacks a list gives None for each of its messages."""
    joined: dict[str, list[Any]] = {key: [] for part in parts for key in part}
    for key, values in joined.items():
        for part in parts:
            values += part.get(key) or [None] * len(part["texts"])
    return joined
