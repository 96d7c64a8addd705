"""Erasing texts, authors and reports' reasons.

Decisions stay, and so do the hashes that keep a text from coming back.
"""

from collections.abc import Sequence
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from ...errors import InputError
from .database import Database, count
from .marking import MARKED, restate
from .search import holds
from .states import ERASED
from .tables import conversations, highlights, marks, messages, now, reports


def erase_older(database: Database, days: float) -> int:
    """Erase what was added more than that many days ago, and give the number of messages."""
    with database.writing() as connection:
        limit = now() - timedelta(days=min(days, 100_000))
        _erase_reasons(connection, reports.c.at < limit)
        return _erase(connection, messages.c.added_at < limit)


def erase_authors(database: Database, authors: Sequence[str]) -> list[int]:
    """Erase the messages of all these authors or of none, and give the number for each.

    An account may be a conversation too, which then loses its name.
    """
    counts = []
    with database.writing() as connection:
        for author in dict.fromkeys(authors):
            written = sa.select(messages.c.conversation).where(messages.c.author == author)
            _rename(connection, (conversations.c.id == author) & conversations.c.number.in_(written))
            _erase_reasons(connection, reports.c.conversation.in_(written) | holds(reports.c.reason, author))
            counts.append(_erase(connection, messages.c.author == author))
            if not counts[-1]:
                raise _unknown(connection, author)
    database.compact()
    return counts


def erase_conversation(database: Database, bag_id: str) -> int:
    """Erase a conversation's messages and its id, and give the number of messages."""
    with database.writing() as connection:
        named = conversations.c.id == bag_id
        numbers = sa.select(conversations.c.number).where(named)
        _erase_reasons(connection, reports.c.conversation.in_(numbers))
        erased = _erase(connection, messages.c.conversation.in_(numbers))
        if not _rename(connection, named):
            raise InputError(
                f"The queue has no conversation {bag_id!r}, so nothing was erased. Check its id."
            )
    database.compact()
    return erased


def _erase(connection: sa.Connection, condition: Any) -> int:
    chosen = messages.c.text.is_not(None) & condition
    cards = connection.scalars(sa.select(marks.c.card).select_from(MARKED).where(chosen).distinct()).all()
    connection.execute(
        highlights.delete().where(highlights.c.message.in_(sa.select(messages.c.number).where(chosen)))
    )
    erased = connection.execute(
        messages.update().where(chosen).values(text=None, author=None, state=ERASED)
    ).rowcount
    count(connection, erasures=min(erased, 1))
    for start in range(0, len(cards), 500):
        restate(connection, cards[start : start + 500])
    return erased


def _erase_reasons(connection: sa.Connection, condition: Any) -> None:
    """A report still counts without its reason."""
    erased = connection.execute(reports.update().where(reports.c.reason != "", condition).values(reason=""))
    count(connection, erasures=min(erased.rowcount, 1))


def _rename(connection: sa.Connection, condition: Any) -> int:
    name = "erased " + sa.cast(conversations.c.number, sa.Text)
    return connection.execute(conversations.update().where(condition).values(id=name, key=name)).rowcount


def _unknown(connection: sa.Connection, author: str) -> InputError:
    names = {
        name.casefold(): name for name in connection.scalars(sa.select(messages.c.author).distinct()) if name
    }
    close = [repr(names[name]) for name in get_close_matches(author.casefold(), names)]
    cure = (
        f"Did you mean {' or '.join(close)}?" if close else "Check the name, unless they were erased before."
    )
    if connection.scalar(sa.select(conversations.c.number).where(conversations.c.id == author)):
        cure += " A conversation has that id: --forget_conversation erases it."
    return InputError(f"The queue has no message by {author!r}, so nothing was erased. {cure}")
