"""How far along the log each webhook has got. The log is the outbox, so no event can be lost."""

import secrets
from datetime import timedelta

import sqlalchemy as sa

from .database import Database
from .tables import decisions, digest_of, next_number, now, webhooks

LEASE_SECONDS = 30


class Deliveries:
    """How far a webhook has got through the log of decisions.

    Of several workers, only the one that holds the lease sends. A new address starts at the log's end.
    """

    def __init__(self, database: Database, address: str) -> None:
        self.database = database
        self.sender = secrets.token_hex(8)
        self.is_ours = webhooks.c.digest == digest_of(address)
        with database.writing() as connection:
            if connection.scalar(sa.select(webhooks.c.delivered).where(self.is_ours)) is None:
                row = {"digest": digest_of(address), "delivered": next_number(connection, decisions) - 1}
                connection.execute(webhooks.insert().values(**row, until=now()))

    def turn(self) -> int | None:
        """Give the last entry that was delivered, if there is a later one and it is ours to send."""
        is_free = (webhooks.c.sender == self.sender) | (webhooks.c.until <= now())
        is_behind = sa.exists().where(decisions.c.number > webhooks.c.delivered, ~decisions.c.is_measure)
        query = sa.select(webhooks.c.delivered).where(self.is_ours, is_free, is_behind)
        with self.database.reading() as connection:
            if connection.scalar(query) is None:
                return None
        with self.database.writing() as connection:
            if (delivered := connection.scalar(query)) is not None:
                until = now() + timedelta(seconds=LEASE_SECONDS)
                connection.execute(
                    webhooks.update().where(self.is_ours).values(sender=self.sender, until=until)
                )
            return delivered

    def done(self, number: int, wait: float = 0) -> None:
        """Record a delivery, and give the lease up after `wait` seconds in which nobody is to send."""
        with self.database.writing() as connection:
            until = now() + timedelta(seconds=wait)
            update = webhooks.update().where(self.is_ours, webhooks.c.delivered <= number)
            connection.execute(update.values(delivered=number, until=until))
