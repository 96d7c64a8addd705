"""A queue on a database that is set up in another way, stalls, or is restored."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from modeling_mil.errors import InputError
from modeling_mil.review.db import erasure
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.labels import RestoredError, feed
from tests.review.db.queues import listed, post, said


def test_postgresql_keeps_no_statistics_on_users_words(postgresql):
    database = Database(postgresql.new_database())
    post(
        database,
        "secret thread",
        *(said("xylophone", id=n, author="quentin") for n in range(9)),
        reason="marimba",
    )
    database.refresh_statistics()
    erasure.erase_authors(database, ["quentin"])
    with database.reading() as connection:
        known = str(
            connection.exec_driver_sql("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'").all()
        )
    assert "added_at" in known and not any(
        word in known for word in ("xylophone", "quentin", "marimba", "secret")
    )


def test_a_stalled_writer_loses_its_turn(postgresql, monkeypatch):
    monkeypatch.setattr("modeling_mil.review.db.database.STALL_SECONDS", 0.5)
    database = Database(postgresql.new_database())
    with pytest.raises(InputError), database.writing():
        post(database, "a", said("you clown"))
    assert listed(database) == ["a"]


def test_repeatable_read_and_the_c_locale_change_nothing(postgresql):
    address = postgresql.new_database("TEMPLATE template0 LOCALE 'C'")
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute(
            f"ALTER DATABASE {connection.info.dbname} SET default_transaction_isolation = 'repeatable read'"
        )
    database = Database(address)
    with database.writing() as connection:
        connection.exec_driver_sql(f"UPDATE queue SET revision = {2**31 - 5}")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: post(database, str(number), said("ты ИДИОТ", author="Ёж")), range(20)))
    assert len(listed(database, search="Идиот", author="ёж")) == 20


def test_another_encoding_is_refused_by_name(postgresql):
    with pytest.raises(InputError, match="is in LATIN1"):
        Database(postgresql.new_database("TEMPLATE template0 LOCALE 'C' ENCODING 'LATIN1'"))


def backup_of(database, request):
    database.engine.dispose()
    if database.is_file:
        return shutil.copy(database.name, "backup.db")
    return request.getfixturevalue("postgresql").new_database(f"TEMPLATE {database.engine.url.database}")


def test_after_a_restore_no_id_repeats_and_a_lost_cursor_is_an_error(database, request):
    post(database, "a", said("you clown"))
    backup = backup_of(database, request)
    Reviewer(database, "ann").decide("t", 1, 0, 1)
    [lost], cursor = feed(database, "", 9)
    restored = Database(backup)
    with pytest.raises(RestoredError):
        feed(restored, cursor, 9)
    Reviewer(restored, "ann").decide("t", 1, 0, 0)
    with pytest.raises(RestoredError):
        feed(restored, cursor, 9)
    assert feed(restored, "", 9)[0][0]["id"] != lost["id"]
