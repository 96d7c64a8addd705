"""What a lead sees of the work: how much is open, how long it waits, and who decided how much."""

from datetime import timedelta
from statistics import median
from typing import Any

import sqlalchemy as sa

from .cards import totals
from .database import Database
from .tables import SAMPLE, cards, decisions, messages, now

DAYS = 14
LATEST_DECISIONS = 1000


def work_figures(database: Database) -> dict[str, Any]:
    """Give the figures of the reviewers' work.

    Ages and waits are in seconds. A wait runs from a message's arrival to its first decision.

    A decision that was undone or replaced is not counted.
    """
    is_open = (cards.c.is_open == sa.true()) & (cards.c.kind != SAMPLE)
    stands = messages.c.decision == decisions.c.number
    waits = sa.select(decisions.c.at, messages.c.added_at).join(
        messages, messages.c.number == decisions.c.message
    )
    waits = waits.where(stands, decisions.c.previous.is_(None))
    waits = waits.order_by(decisions.c.number.desc())
    day = sa.func.date(decisions.c.at)
    by_day = (
        sa.select(day, decisions.c.reviewer, sa.func.count(), sa.func.sum(decisions.c.label))
        .join(messages, messages.c.number == decisions.c.message)
        .where(stands, decisions.c.at > now() - timedelta(DAYS))
    )
    with database.reading() as connection:
        oldest = connection.scalar(sa.select(sa.func.min(cards.c.opened_at)).where(is_open))
        waited = [
            (at - added).total_seconds() for at, added in connection.execute(waits.limit(LATEST_DECISIONS))
        ]
        done = connection.execute(
            by_day.group_by(day, decisions.c.reviewer).order_by(day.desc(), decisions.c.reviewer)
        )
        return {
            **totals(connection),
            "oldest_open": (now() - oldest).total_seconds() if oldest else None,
            "median_wait": median(waited) if waited else None,
            "decisions": [
                {"day": str(day), "reviewer": name, "count": total, "confirmed": confirmed}
                for day, name, total, confirmed in done
            ],
        }
