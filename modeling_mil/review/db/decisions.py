"""A reviewer's work on the queue."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from . import cards as views
from .database import Database, count
from .listing import Filters, count_by_author, page
from .marking import restate
from .states import DECIDED, DECISION, NEXT_STATE, UNDECIDED, UNDO
from .tables import cards, claims, decisions, marks, messages, next_number, now

# A page renews its claim well before that. A browser wakes a tab in the background once a minute.
CLAIM_SECONDS = 150
RENEWAL_SECONDS = 30
PLATFORM = "suggestscore"  # the reviewer's name on the feedback of a platform's own moderators


class Conflict(Exception):
    """The decision was not saved. The message says why, to the reviewer."""


@dataclass(frozen=True)
class Reviewer:
    """What one signed-in person can do to the queue."""

    database: Database
    name: str
    is_lead: bool = True  # with no accounts, everyone is

    def conversations(self, after: Sequence[float] | None = None, **given: str) -> dict[str, Any]:
        """Give a page of the cards that match the filters, and the queue's totals."""
        filters = Filters(**given)
        with self.database.reading() as connection:
            totals = views.totals(connection)
            numbers, rest = page(connection, filters, after)
            return {
                "bags": views.shown(connection, numbers, self.name, filters.author),
                "after": rest,
                "totals": totals,
                "by_author": count_by_author(connection, filters.author) if filters.author else None,
                "reviewer": self.name,
                "is_lead": self.is_lead,
            }

    def changes(self, revision: int, numbers: Sequence[int], **given: str) -> dict[str, Any]:
        """Say who holds what.

        If the queue has changed since `revision`, also these cards and the first page.
        """
        self._renew_claim()
        filters = Filters(**given)
        listed = []
        with self.database.reading() as connection:
            totals = views.totals(connection)
            if totals["revision"] != revision:
                first, _ = page(connection, filters, None)
                listed = views.shown(
                    connection, [*dict.fromkeys([*numbers, *first])], self.name, filters.author
                )
            return {"bags": listed, "holders": views.holders(connection, self.name), "totals": totals}

    def claim(self, number: int | None) -> views.Card | None:
        """Hold a card's conversation, and no other. The card says if somebody else holds it already."""
        with self.database.writing() as connection:
            connection.execute(
                claims.delete().where((claims.c.reviewer == self.name) | (claims.c.until < now()))
            )
            if number is None:
                return None
            conversation = connection.scalar(sa.select(cards.c.conversation).where(cards.c.number == number))
            if conversation is None:
                raise LookupError(number)
            if not _holder(connection, conversation):
                row = {"reviewer": self.name, "conversation": conversation, "until": _claims_end()}
                connection.execute(claims.insert().values(row))
            return views.shown(connection, [number], self.name)[0]

    def decide(
        self, token: str, message: int, changes: int, label: int | None = None, overrules: bool = False
    ) -> dict[str, int]:
        """Save a decision on a message.

        With no label, it undoes one's own decision. A `token` that was saved already changes nothing.

        `changes` is the number of the message's changes that the reviewer has seen.
        """
        with self.database.writing() as connection:
            if not connection.scalar(sa.select(decisions.c.number).where(decisions.c.token == token)):
                found = _message(connection, message)
                action = self._action(connection, found, changes, label, overrules)
                _record(connection, found, token, self.name, action, label)
            return views.totals(connection)

    def _action(
        self, connection: sa.Connection, message: sa.Row, changes: int, label: int | None, overrules: bool
    ) -> str:
        """Say what kind of entry this is, or why it is refused."""
        is_anothers = message.reviewer not in (None, self.name)
        is_settled = is_anothers and (message.state != UNDECIDED or label is None)
        if is_settled and (label is None or not overrules or message.changes != changes):
            raise Conflict(f"{message.reviewer} has decided this message")
        if message.changes != changes:
            raise Conflict("this message has changed")
        if is_settled and not self.is_lead:
            raise Conflict("only a lead can overrule a decision")
        if label is None and message.decision is None:
            raise Conflict("this message has no decision to undo")
        if label is None:
            return "undo"
        holder = _holder(connection, message.conversation)
        if message.state != DECIDED and holder not in (None, self.name):
            raise Conflict(f"{holder} is reviewing this conversation")
        return "overrule" if is_settled else "decide"

    def _renew_claim(self) -> None:
        is_theirs = (claims.c.reviewer == self.name) & (claims.c.until > now())
        is_due = claims.c.until < _claims_end() - timedelta(seconds=RENEWAL_SECONDS)
        with self.database.reading() as connection:
            if not connection.scalar(sa.select(claims.c.until).where(is_theirs, is_due)):
                return
        with self.database.writing() as connection:
            connection.execute(claims.update().where(is_theirs).values(until=_claims_end()))


def record_feedback(connection: sa.Connection, number: int, label: int) -> None:
    """Log a label from the platform's own moderators as a decision."""
    _record(connection, _message(connection, number), secrets.token_hex(16), PLATFORM, "decide", label)


def _message(connection: sa.Connection, number: int) -> sa.Row:
    """Give a message with the decision that stands on it."""
    query = sa.select(messages, decisions.c.reviewer, decisions.c.previous, decisions.c.answers_report)
    query = query.outerjoin(decisions, decisions.c.number == messages.c.decision)
    if not (found := connection.execute(query.where(messages.c.number == number)).first()):
        raise LookupError(number)
    return found


def _record(
    connection: sa.Connection, message: sa.Row, token: str, reviewer: str, action: str, label: int | None
) -> None:
    entry = next_number(connection, decisions)
    stands = entry
    state = NEXT_STATE[message.state][DECISION]
    if action == "undo":
        stands = message.previous
        label = connection.scalar(sa.select(decisions.c.label).where(decisions.c.number == stands))
        # To undo a change of a label brings the earlier decision back, and opens nothing.
        had_waited = stands is None or message.answers_report
        state = NEXT_STATE[message.state][UNDO] if had_waited else message.state
    # A blind label also decides the message itself, unless that has a decision of its own.
    is_in_step = messages.c.decision.is_not_distinct_from(message.decision) & (
        messages.c.state == message.state
    )
    originals = connection.scalars(
        sa.select(messages.c.number).where(messages.c.number == message.copy_of, is_in_step)
    ).all()
    is_measure = message.copy_of is not None and not originals
    connection.execute(
        decisions.insert().values(
            number=entry,
            token=token,
            message=message.number,
            action=action,
            label=label,
            previous=message.decision,
            reviewer=reviewer,
            at=now(),
            nonce=secrets.token_hex(4),
            answers_report=message.state == UNDECIDED and message.decision is not None,
            is_measure=is_measure,
        )
    )
    numbers = [message.number, *originals]
    values = {"label": label, "decision": stands, "changes": messages.c.changes + 1, "state": state}
    connection.execute(messages.update().where(messages.c.number.in_(numbers)).values(values))
    if not is_measure:
        kinds = {"confirmed": 1, "dismissed": 0, "agreed": message.flagged}
        count(connection, **{name: (label == kind) - (message.label == kind) for name, kind in kinds.items()})
    restate(connection, sa.select(marks.c.card).where(marks.c.message.in_(numbers)))


def _holder(connection: sa.Connection, conversation: int) -> str | None:
    is_held = (claims.c.conversation == conversation) & (claims.c.until > now())
    return connection.scalar(sa.select(claims.c.reviewer).where(is_held))


def _claims_end() -> datetime:
    return now() + timedelta(seconds=CLAIM_SECONDS)
