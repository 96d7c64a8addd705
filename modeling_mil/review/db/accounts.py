"""Reviewers' accounts and sign-ins. They are in the queue, so that every worker and machine knows them."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from ...errors import InputError
from .database import Database
from .decisions import Reviewer
from .tables import claims, failed_tries, now, reviewers, sign_ins

SIGN_IN_SECONDS = 12 * 3600
FAILURE_SECONDS = 300
# From one address: under one name, and in all. The second guards the shared key, which a person chose.
MOST_FAILED_TRIES = 5
MOST_FROM_AN_ADDRESS = 100
LONGEST_NAME = 60


class TooManyTries(Exception):
    """Raised when a name and an address are locked out after wrong keys."""


def add_reviewer(database: Database, name: str, is_lead: bool) -> str:
    """Make an account, and give its personal key. Only a hash of the key is stored."""
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"A reviewer's name is 1 to {LONGEST_NAME} printable characters, with no space at its ends."
        )
    key = secrets.token_urlsafe(24)
    with database.writing() as connection:
        if connection.scalar(sa.select(reviewers.c.key_hash).where(reviewers.c.name == name)):
            raise InputError(f"{name} has an account already. For a new key, remove it and add it again.")
        connection.execute(reviewers.delete().where(reviewers.c.name == name))
        connection.execute(reviewers.insert().values(name=name, key_hash=_hash(key), is_lead=is_lead))
    return key


def remove_reviewer(database: Database, name: str) -> None:
    """Close an account, and sign its reviewer out.

    Their row stays with no key, so that removing the last account does not let the shared key back in.
    """
    with database.writing() as connection:
        is_theirs = (reviewers.c.name == name) & reviewers.c.key_hash.is_not(None)
        if not connection.execute(reviewers.update().where(is_theirs).values(key_hash=None)).rowcount:
            raise InputError(f"{name} has no account. `mil reviewers list` shows who has.")
        for table in (sign_ins, claims):
            connection.execute(table.delete().where(table.c.reviewer == name))


def list_reviewers(database: Database) -> list[tuple[str, bool]]:
    """List each reviewer's name, and whether they are a lead."""
    query = sa.select(reviewers.c.name, reviewers.c.is_lead).where(reviewers.c.key_hash.is_not(None))
    with database.reading() as connection:
        return [(name, is_lead) for name, is_lead in connection.execute(query.order_by(reviewers.c.name))]


@dataclass(frozen=True)
class SignIns:
    """Checks reviewers' keys, and keeps their sign-ins."""

    database: Database
    shared_key: str  # it opens a queue only until that has accounts

    def has_accounts(self) -> bool:
        """Say whether the queue has personal accounts."""
        with self.database.reading() as connection:
            return _has_accounts(connection)

    def start(self, key: str, name: str, client: str) -> str | None:
        """Give a token for the reviewer's cookie, or None for a wrong key. A personal key says who it is."""
        token = secrets.token_urlsafe(32)
        key = key.strip()  # a pasted key often ends in a space
        with self.database.writing() as connection:
            for table in (failed_tries, sign_ins):
                connection.execute(table.delete().where(table.c.until < now()))
            has_accounts = _has_accounts(connection)
            reviewer = connection.scalar(
                sa.select(reviewers.c.name).where(reviewers.c.key_hash == _hash(key))
            )
            if not reviewer:  # a personal key can't be guessed, so nobody can lock its owner out
                failed = connection.scalars(
                    sa.select(failed_tries.c.name).where(failed_tries.c.client == client)
                ).all()
                if failed.count(name) >= MOST_FAILED_TRIES or len(failed) >= MOST_FROM_AN_ADDRESS:
                    raise TooManyTries
                if has_accounts or not (
                    self.shared_key and hmac.compare_digest(_hash(key), _hash(self.shared_key.strip()))
                ):
                    until = now() + timedelta(seconds=FAILURE_SECONDS)
                    connection.execute(failed_tries.insert().values(client=client, name=name, until=until))
                    return None
            digest = self._digest(token, has_accounts)
            until = now() + timedelta(seconds=SIGN_IN_SECONDS)
            connection.execute(
                sign_ins.insert().values(digest=digest, reviewer=reviewer or name, until=until)
            )
        return token

    def reviewer(self, token: str) -> Reviewer | None:
        """Give the reviewer whose cookie has this token, if the sign-in still holds."""
        with self.database.reading() as connection:
            has_accounts = _has_accounts(connection)
            query = sa.select(sign_ins.c.reviewer, reviewers.c.is_lead).outerjoin(
                reviewers, reviewers.c.name == sign_ins.c.reviewer
            )
            is_valid = (sign_ins.c.digest == self._digest(token, has_accounts)) & (sign_ins.c.until > now())
            found = connection.execute(query.where(is_valid)).first()
        return Reviewer(self.database, found.reviewer, found.is_lead or not has_accounts) if found else None

    def end(self, token: str) -> None:
        """Sign a reviewer out, and free their claim."""
        with self.database.writing() as connection:
            is_theirs = sign_ins.c.digest == self._digest(token, _has_accounts(connection))
            connection.execute(
                claims.delete().where(claims.c.reviewer.in_(sa.select(sign_ins.c.reviewer).where(is_theirs)))
            )
            connection.execute(sign_ins.delete().where(is_theirs))

    def _digest(self, token: str, has_accounts: bool) -> str:
        """Hash a sign-in's token. With no accounts the shared key is mixed in, so a new key ends it."""
        if has_accounts:
            return _hash(token)
        return hmac.new(self.shared_key.encode(), _hash(token).encode(), "sha256").hexdigest()


def _has_accounts(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(reviewers.c.is_lead).limit(1)) is not None


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode("utf-8", "replace")).hexdigest()
