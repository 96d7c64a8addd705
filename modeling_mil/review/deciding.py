"""A reviewer's work on the shared queue."""

import json
import sqlite3
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from .conversations import Conversation
from .database import Database
from .filling import update_state

PAGE_SIZE = 30
CLAIM_SECONDS = 300
STATES = {"open": "is_open = 1", "decided": "is_open = 0", "all": "1"}
IN_ITS_MESSAGES = "EXISTS (SELECT 1 FROM messages WHERE conversation = conversations.number AND {})"
FILTERS = {
    "category": IN_ITS_MESSAGES.format(":category IN (SELECT value FROM json_each(categories))"),
    "author": "number IN (SELECT conversation FROM messages WHERE author = json_string(:author))",
    "search": "(matches(id, :search) OR " + IN_ITS_MESSAGES.format("message_matches(record, :search)") + ")",
    "after": "(score, number) < (SELECT score, number FROM conversations WHERE number = :after)",
}


@dataclass(frozen=True)
class Reviewer:
    database: Database
    name: str

    def conversations(self, state: str, **filters: str | int | None) -> dict[str, Any]:
        """A page of them, the highest scores first. `filters` are those of `FILTERS`."""
        conditions = " AND ".join(
            [STATES[state], *(FILTERS[name] for name, value in filters.items() if value)]
        )
        with self.database.transaction(writes=False) as connection:
            connection.create_function("json_string", 1, json.dumps, deterministic=True)
            connection.create_function(
                "matches", 2, lambda stored, query: query.lower() in json.loads(stored).lower()
            )
            connection.create_function("message_matches", 2, _message_matches)
            query = (
                f"SELECT number FROM conversations WHERE {conditions} ORDER BY score DESC, number "
                f"DESC LIMIT {PAGE_SIZE + 1}"
            )
            numbers = [number for [number] in connection.execute(query, filters).fetchall()]
            bags = [self._conversation(connection, number) for number in numbers[:PAGE_SIZE]]
            return {
                "bags": bags,
                "more": len(numbers) > PAGE_SIZE,
                "totals": _totals(connection),
                "reviewer": self.name,
            }

    def claim(self, number: int) -> Conversation:
        """Each reviewer holds one conversation.

        It comes back as it now stands, and says if another holds it.
        """
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM claims WHERE reviewer = ? OR until < ?", [self.name, time.time()])
            connection.execute(
                "INSERT OR IGNORE INTO claims VALUES (?, ?, ?)",
                [self.name, number, time.time() + CLAIM_SECONDS],
            )
            return self._conversation(connection, number)

    def decide(self, token: str, message: int, label: int | None, undoes: str | None) -> dict[str, int]:
        """With no label it undoes the entry of that token, unless a later one has replaced it."""
        with self.database.transaction() as connection:
            conversation, standing = _one(
                connection, "SELECT conversation, decision FROM messages WHERE number = ?", message
            )
            now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            entry = connection.execute(
                "INSERT OR IGNORE INTO log VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                [token, message, label, standing, self.name, now],
            )
            if entry.rowcount:
                undone = connection.execute(
                    "SELECT previous FROM log WHERE token = ? AND number = ?", [undoes, standing]
                ).fetchone()
                stands = entry.lastrowid if label is not None else undone[0] if undone else standing
                connection.execute(
                    "UPDATE messages SET decision = :stands, label = (SELECT label FROM log "
                    "WHERE number = :stands) WHERE number = :own",
                    {"stands": stands, "own": message},
                )
                update_state(connection, conversation)
            return _totals(connection)

    def _conversation(self, connection: sqlite3.Connection, number: int) -> Conversation:
        bag_id, score = _one(connection, "SELECT id, score FROM conversations WHERE number = ?", number)
        holder = connection.execute(
            "SELECT reviewer FROM claims WHERE conversation = ? AND reviewer != ? AND until > ?",
            [number, self.name, time.time()],
        ).fetchone()
        rows = connection.execute(
            "SELECT messages.number, record, marked, messages.label, reviewer FROM messages "
            "LEFT JOIN log ON log.number = decision WHERE conversation = ? ORDER BY messages.number",
            [number],
        )
        erased = {"text": "(erased)", "score": 0, "flagged": False}
        messages = [
            (json.loads(record) if record else erased)
            | {"number": own, "marked": bool(marked and record), "label": label, "by": by}
            for own, record, marked, label, by in rows
        ]
        return {
            "number": number,
            "id": json.loads(bag_id),
            "score": score,
            "flagged": True,
            "claimed_by": holder and holder[0],
            "instances": messages,
        }


def _message_matches(record: str | None, query: str) -> bool:
    message = json.loads(record or "{}")
    exact = [str(message.get(key) or "").lower() for key in ("author", "id")]
    return query.lower() in exact or query.lower() in message.get("text", "").lower()


def _one(connection: sqlite3.Connection, query: str, number: int) -> Any:
    if not (row := connection.execute(query, [number]).fetchone()):
        raise LookupError(number)
    return row


def _totals(connection: sqlite3.Connection) -> dict[str, int]:
    found = connection.execute("SELECT * FROM totals")
    return dict(zip((column[0] for column in found.description), found.fetchone(), strict=True))
