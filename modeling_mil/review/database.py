"""The shared queue's file, and transactions on it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..data.queue_file import APPLICATION_ID, FORMAT_VERSION, check_queue
from ..errors import InputError, is_disk_full

WAIT_SECONDS = 30  # for another writer


class Database:
    """It keeps SQLite's rollback journal. A write-ahead log would hold on to erased texts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            self._create()
        check_queue(path)

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[sqlite3.Connection]:
        """Once the block has ended, what it wrote is on the disk."""
        try:
            with closing(self._connect()) as connection, connection:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
        except sqlite3.DatabaseError as error:
            if is_disk_full(error):
                raise
            raise InputError(
                f"The queue {self.path} can't be used ({error}). Try again, or restore it."
            ) from error

    def compact(self) -> None:
        with closing(self._connect()) as connection:
            connection.execute("VACUUM")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.resolve().as_uri()}?mode=rw", WAIT_SECONDS, isolation_level=None, uri=True
        )
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;")
        return connection

    def _create(self) -> None:
        """Whole, and private to its owner, before it has its name."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        with NamedTemporaryFile(dir=self.path.parent, prefix=f".{self.path.name}.") as draft:
            with closing(sqlite3.connect(draft.name)) as connection:
                marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
                connection.executescript(f"BEGIN; {marks} {schema} COMMIT;")
            with suppress(FileExistsError):  # another process was first
                os.link(draft.name, self.path)
