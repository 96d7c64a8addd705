"""A real PostgreSQL on loopback, and the fixture that runs a test on both kinds of queue."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from modeling_mil.review.db.database import Database
from tests import programs


class PostgreSQL:
    def __init__(self, is_durable=False):
        self.folder = tempfile.mkdtemp()
        self.port = programs.free_port()
        self.numbers = itertools.count()
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.control("initdb", "-o", "--auth trust --username mil --encoding UTF8 --locale C.UTF-8 --no-sync")
        settings = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={is_durable}"
        self.control("start", "-o", settings)

    def control(self, *arguments):
        command = [programs.found("PostgreSQL"), "-D", f"{self.folder}/data", "-l", f"{self.folder}/log"]
        subprocess.run(
            [*command, *arguments], user=self.user, cwd=self.folder, check=True, capture_output=True
        )

    def new_database(self, settings=""):
        name = f"queue{next(self.numbers)}"
        address = f"postgresql://mil@127.0.0.1:{self.port}"
        with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {settings}")
        return f"{address}/{name}"

    def stop(self):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self.folder)


@pytest.fixture(scope="session")
def postgresql():
    if not programs.found("PostgreSQL"):
        programs.lacking("PostgreSQL")
    yield (server := PostgreSQL())
    server.stop()


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def new_queue(request, tmp_path):
    """It gives the address of another empty queue each time."""
    if request.param == "PostgreSQL":
        return request.getfixturevalue("postgresql").new_database
    return (str(Path(tmp_path, f"queue{number}.db")) for number in itertools.count()).__next__


@pytest.fixture
def queue(new_queue):
    return new_queue()


@pytest.fixture
def database(queue):
    yield (database := Database(queue))
    database.engine.dispose()
