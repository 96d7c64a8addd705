"""Reviewers' sign-ins. They are in the queue's file, so that every worker knows them."""

import hmac
import secrets
import time
from dataclasses import dataclass

from .database import Database

SIGN_IN_SECONDS = 12 * 3600
MOST_FAILED_TRIES, FAILURE_SECONDS = 5, 300


class TooManyTries(Exception):
    pass


@dataclass(frozen=True)
class SignIns:
    database: Database
    key: str

    def start(self, key: str, reviewer: str, client: str) -> str | None:
        """A token for the reviewer's cookie, or None for a wrong key."""
        now, token = time.time(), secrets.token_urlsafe(32)
        with self.database.transaction() as connection:
            for table in ("failed_tries", "sign_ins"):
                connection.execute(f"DELETE FROM {table} WHERE until < ?", [now])
            [failures] = connection.execute(
                "SELECT COUNT(*) FROM failed_tries WHERE client = ?", [client]
            ).fetchone()
            if failures >= MOST_FAILED_TRIES:
                raise TooManyTries
            if not hmac.compare_digest(key.encode(), self.key.encode()):
                connection.execute("INSERT INTO failed_tries VALUES (?, ?)", [client, now + FAILURE_SECONDS])
                return None
            connection.execute(
                "INSERT INTO sign_ins VALUES (?, ?, ?)",
                [self._digest(token), reviewer, now + SIGN_IN_SECONDS],
            )
        return token

    def reviewer(self, token: str) -> str | None:
        with self.database.transaction(writes=False) as connection:
            query = "SELECT reviewer FROM sign_ins WHERE digest = ? AND until > ?"
            found = connection.execute(query, [self._digest(token), time.time()]).fetchone()
        return found and found[0]

    def end(self, token: str) -> None:
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM sign_ins WHERE digest = ?", [self._digest(token)])

    def _digest(self, token: str) -> str:
        """Under the key, so that a new key ends every sign-in."""
        return hmac.new(self.key.encode(), token.encode(), "sha256").hexdigest()
