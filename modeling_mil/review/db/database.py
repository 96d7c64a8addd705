"""Opening a queue, in an SQLite file or in PostgreSQL, and transactions on it."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ...data.files import QUEUE_URLS, SQLITE_HEADER
from ...errors import InputError, require_extra
from .tables import APPLICATION_ID, metadata, queue

FORMAT_VERSION = 3  # it is Alembic's revision, and SQLite's `user_version`
WAIT_SECONDS = 30
CONNECT_SECONDS = 5
STALL_SECONDS = 20  # then PostgreSQL ends a transaction that does nothing, and others get their turn
CURES = {
    "readonly|read-only|permission denied|unable to open": "It can't be written. Give it and its folder "
    "write access.",
    "is full|disk I/O|No space": "Free some space on its disk, or lift the limit on a file's size.",
    "is locked|lock timeout": "Another program holds it. End that program's transaction, and try again.",
    "has no equivalent in encoding": "Move it to a database in UTF8.",
    "password|authentication": "Check the user, and set the password in PGPASSWORD or in ~/.pgpass.",
    "database .* does not exist": "Create that database first, as with `createdb`.",
    "connect|terminat|shut|starting up": "Check that the database is running, and its host and port.",
}


class QueueError(InputError):
    """The queue can't be used now. The fault is not the request's."""


class Database:
    """SQLite keeps its rollback journal, since a write-ahead log would hold on to erased texts."""

    def __init__(self, address: str | Path, may_create: bool = True) -> None:
        self.name = str(address)
        self.is_file = not str(address).startswith(QUEUE_URLS)
        is_new = self.is_file and _claim_file(Path(address), may_create)
        self.engine = _file_engine(Path(address)) if self.is_file else _server_engine(self.name)
        try:
            self._bring_up_to_date(may_create)
        except BaseException:
            if is_new and not Path(address).stat().st_size:
                Path(address).unlink()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Open a transaction that only reads."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Open a transaction that writes.

        Writers take turns. Once the block has ended, what it wrote is on the disk.
        """
        with self._transaction("BEGIN IMMEDIATE") as connection:
            connection.execute(queue.update().values(revision=queue.c.revision + 1))
            yield connection

    def refresh_statistics(self) -> None:
        """Have PostgreSQL count its tables anew.

        After many rows at once, PostgreSQL would read whole tables until it got round to this itself.
        """
        if not self.is_file:
            with self.reading() as connection:
                connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")

    def compact(self) -> None:
        """Rewrite the database, so that no erased text stays in its free space."""
        with self._plain_errors(), self.engine.connect() as connection:
            if not self.is_file:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql(
                "VACUUM" if self.is_file else "VACUUM messages, conversations, reports"
            )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._plain_errors(), self.engine.begin() as connection:
            if self.is_file:
                connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            cures = (cure for sign, cure in CURES.items() if re.search(sign, cause, re.IGNORECASE))
            cure = next(cures, "Try again, or restore it from a backup.")
            raise QueueError(f"The queue {self.name} can't be used ({cause}). {cure}") from None

    def _bring_up_to_date(self, may_create: bool) -> None:
        with self.reading() as connection:
            if self._is_current(connection, may_create):
                return
        from .migrations import upgrade  # Alembic is slow to import

        with self._transaction("BEGIN IMMEDIATE") as connection:
            if not self.is_file:  # two services may start at once
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(APPLICATION_ID)))
            if not self._is_current(connection, may_create):
                upgrade(connection)

    def _is_current(self, connection: sa.Connection, may_create: bool) -> bool:
        tables = set(sa.inspect(connection).get_table_names())
        if {"alembic_version", queue.name} <= tables:
            version = int(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())
            if version > FORMAT_VERSION:
                raise _later(self.name)
            return version == FORMAT_VERSION
        if not self.is_file and (tables or not may_create):
            raise InputError(
                f"{self.name} holds no queue of ours, and was left as it is. A new queue needs an empty "
                "database."
            )
        if not self.is_file:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
            if encoding != "UTF8":
                raise InputError(
                    f"{self.name} is in {encoding}, which can't hold every language. Create a database with "
                    "`createdb --encoding UTF8 --template template0`."
                )
        return False


def count(connection: sa.Connection, **changes: int) -> None:
    """Add to the queue's totals, which are kept so that nothing has to count a large queue."""
    if any(changes.values()):
        connection.execute(
            queue.update().values({name: queue.c[name] + change for name, change in changes.items()})
        )


def _claim_file(path: Path, may_create: bool) -> bool:
    """Whether it is new. It goes by the header, since SQLite may write to a file that it merely opens."""
    if may_create:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            return True
    elif not path.exists():
        raise InputError(f"There is no queue {path}. Check the path.")
    with path.open("rb") as file:
        header = file.read(100)
    if header and not (header.startswith(SQLITE_HEADER) and int.from_bytes(header[68:72]) == APPLICATION_ID):
        raise InputError(f"{path} is not a queue of ours, and was left as it is. Give another --queue.")
    if int.from_bytes(header[60:64]) > FORMAT_VERSION:
        raise _later(str(path))
    return False


def _later(name: str) -> InputError:
    return InputError(f"{name} is from a later release, and was left as it is. Upgrade modeling-mil.")


def _file_engine(path: Path) -> sa.Engine:
    address = f"{path.resolve().as_uri()}?mode=rw"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            address, WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;")
        connection.create_function("lower", 1, lambda text: text and text.lower())  # its own knows only ASCII
        return connection

    return sa.create_engine(
        "sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=40, hide_parameters=True
    )


def _server_engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address).set(drivername="postgresql+psycopg")
    except (ValueError, sa.exc.ArgumentError):
        raise InputError("Write the queue's address as postgresql://USER@HOST:PORT/DATABASE.") from None
    if url.password or "password" in url.query:
        raise InputError(
            "The queue's address holds a password, which anyone could read in the list of processes. Leave "
            "it out, and set PGPASSWORD or use ~/.pgpass."
        )
    require_extra("psycopg", "postgresql")
    settings: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "tcp_user_timeout": 1000 * WAIT_SECONDS}
    engine = sa.create_engine(
        url,
        connect_args=settings | {"client_encoding": "utf8"},
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        hide_parameters=True,
    )
    sa.event.listen(engine, "connect", _set_timeouts)
    return engine


def _set_timeouts(connection: Any, record: Any) -> None:
    connection.execute(f"SET lock_timeout = {1000 * WAIT_SECONDS:.0f}")
    connection.execute(f"SET idle_in_transaction_session_timeout = {1000 * STALL_SECONDS:.0f}")
    connection.commit()
