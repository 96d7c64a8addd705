"""A reviewer's work on the queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from . import cards as views
from .database import Database, count, next_number
from .marking import restate
from .tables import claims, decisions, marks, messages, now

CLAIM_SECONDS = 300


class Conflict(Exception):
    """The decision was not saved. The message says why, to the reviewer."""


@dataclass(frozen=True)
class Reviewer:
    database: Database
    name: str
    is_lead: bool = True  # with no accounts, everyone is

    def conversations(self, after: Sequence[float] | None = None, **filters: str) -> dict[str, Any]:
        with self.database.reading() as connection:
            totals = views.totals(connection)
            numbers, rest = views.page(connection, views.Filters(**filters), after)
            listed = views.shown(connection, numbers, self.name)
        return {
            "bags": listed,
            "after": rest,
            "totals": totals,
            "reviewer": self.name,
            "is_lead": self.is_lead,
        }

    def changes(self, revision: int, numbers: Sequence[int], **filters: str) -> dict[str, Any]:
        """Who holds what. If the queue has changed since `revision`, also these cards and the first page."""
        with self.database.reading() as connection:
            totals, listed = views.totals(connection), []
            if totals["revision"] != revision:
                first = views.page(connection, views.Filters(**filters), None)[0]
                listed = views.shown(connection, list(dict.fromkeys([*numbers, *first])), self.name)
            return {"bags": listed, "holders": views.holders(connection, self.name), "totals": totals}

    def claim(self, number: int) -> views.Card:
        """Each reviewer holds one card. It comes back as it now stands, and says if another holds it."""
        with self.database.writing() as connection:
            connection.execute(
                claims.delete().where((claims.c.reviewer == self.name) | (claims.c.until < now()))
            )
            if not (found := views.shown(connection, [number], self.name)):
                raise LookupError(number)
            if not connection.scalar(sa.select(claims.c.card).where(claims.c.card == number)):
                until = now() + timedelta(seconds=CLAIM_SECONDS)
                connection.execute(claims.insert().values(reviewer=self.name, card=number, until=until))
            return found[0]

    def decide(
        self, token: str, message: int, changes: int, label: int | None = None, overrules: bool = False
    ) -> dict[str, int]:
        """With no label, it undoes one's own decision. A `token` that was saved already changes nothing.

        `changes` is the number of the message's changes that the reviewer has seen.
        """
        with self.database.writing() as connection:
            if not connection.scalar(sa.select(decisions.c.number).where(decisions.c.token == token)):
                self._decide(connection, token, message, changes, label, overrules)
            return views.totals(connection)

    def _decide(
        self,
        connection: sa.Connection,
        token: str,
        number: int,
        changes: int,
        label: int | None,
        overrules: bool,
    ) -> None:
        query = sa.select(messages, decisions.c.reviewer, decisions.c.previous).where(
            messages.c.number == number
        )
        found = connection.execute(
            query.outerjoin(decisions, decisions.c.number == messages.c.decision)
        ).first()
        if not found:
            raise LookupError(number)
        is_anothers = found.reviewer not in (None, self.name)
        if found.changes != changes or (is_anothers and (label is None or not overrules)):
            raise Conflict(
                f"{found.reviewer} has decided this message" if is_anothers else "this message has changed"
            )
        if is_anothers and not self.is_lead:
            raise Conflict("only a lead can overrule a decision")
        if label is None and found.decision is None:
            raise Conflict("this message has no decision to undo")
        entry = stands = next_number(connection, decisions)
        action = "undo" if label is None else "overrule" if is_anothers else "decide"
        if label is None:
            stands = found.previous
            label = connection.scalar(sa.select(decisions.c.label).where(decisions.c.number == stands))
        logged = {"token": token, "message": number, "action": action, "previous": found.decision}
        connection.execute(
            decisions.insert().values(number=entry, label=label, reviewer=self.name, at=now(), **logged)
        )
        connection.execute(
            messages.update()
            .where(messages.c.number == number)
            .values(label=label, decision=stands, changes=changes + 1)
        )
        kinds = {"confirmed": 1, "dismissed": 0, "agreed": found.flagged}
        count(connection, **{name: (label == own) - (found.label == own) for name, own in kinds.items()})
        restate(connection, sa.select(marks.c.card).where(marks.c.message == number))
