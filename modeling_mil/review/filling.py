"""Adding conversations to the shared queue, and erasing them."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from .conversations import Conversation
from .database import Database

CONVERSATIONS_AT_ONCE = 200  # in a transaction, so that reviewers' saves get their turn
DAY = 86400


def add_conversations(database: Database, conversations: Iterable[Conversation]) -> Counter[str]:
    """Flagged ones join. One that is there already gains its new messages, and its new flags."""
    counts, twins, left = Counter[str](), Counter[str](), iter(conversations)
    while batch := list(islice(left, CONVERSATIONS_AT_ONCE)):
        with database.transaction() as connection:
            for bag in batch:
                key = bag["key"]
                if key != bag["id"]:  # two conversations may begin alike
                    twins[key] += 1
                    key = f"{key}#{twins[key]}"
                counts[_add(connection, bag, json.dumps(key))] += 1
    return counts


def erase_older(database: Database, days: float) -> int:
    return _erase(database, "added_at < ?", time.time() - days * DAY)


def erase_author(database: Database, author: str) -> int:
    with database.transaction() as connection:  # an account may be the conversation
        own = "'\"erased ' || number || '\"'"
        connection.execute(
            f"UPDATE conversations SET key = NULL, bag_key = {own}, id = {own} WHERE id = ?",
            [json.dumps(author)],
        )
    erased = _erase(database, "author = ?", json.dumps(author))
    database.compact()
    return erased


def update_state(connection: sqlite3.Connection, conversation: int) -> None:
    connection.execute(
        "UPDATE conversations SET is_open = EXISTS (SELECT 1 FROM messages WHERE conversation = :number "
        "AND marked AND label IS NULL AND record NOT NULL) WHERE number = :number",
        {"number": conversation},
    )


def _add(connection: sqlite3.Connection, bag: Conversation, key: str) -> str:
    known = connection.execute("SELECT number FROM conversations WHERE key = ?", [key]).fetchone()
    if not (known or bag["flagged"]):
        return "clear"
    [number] = connection.execute(
        "INSERT INTO conversations (key, bag_key, id, score) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (key) DO UPDATE SET score = max(score, excluded.score) RETURNING number",
        [key, json.dumps(bag["key"]), json.dumps(bag["id"]), bag["score"]],
    ).fetchone()
    # An erased message keeps its key, and so does not come back.
    connection.executemany(
        "INSERT INTO messages (conversation, key, record, author, categories, flagged, marked, added_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (conversation, key) DO UPDATE SET record = "
        "excluded.record, categories = excluded.categories, flagged = 1, marked = 1 WHERE excluded.flagged "
        "AND NOT flagged AND record NOT NULL",
        [
            (
                *(
                    number,
                    json.dumps(own["key"]),
                    json.dumps(own),
                    json.dumps(own["author"]) if own.get("author") else None,
                ),
                json.dumps(own.get("category_flags", []) if own["flagged"] else []),
                *(own["flagged"], own["marked"] and bag["flagged"] and own["label"] is None, time.time()),
            )
            for own in bag["instances"]
        ],
    )
    update_state(connection, number)
    return "merged" if known else "added"


def _erase(database: Database, condition: str, value: str | float) -> int:
    with database.transaction() as connection:
        erased = connection.execute(
            "UPDATE messages SET record = NULL, author = NULL WHERE record NOT NULL AND "
            f"{condition} RETURNING conversation",
            [value],
        ).fetchall()
        for [conversation] in set(erased):
            update_state(connection, conversation)
    return len(erased)
