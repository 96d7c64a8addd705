"""The figures of a lead's overview: the traffic by day, and how much work is open, waiting or done."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from statistics import median
from typing import Any

import sqlalchemy as sa

from .cards import totals
from .database import Database
from .tables import SAMPLE, cards, decisions, messages, now, queue, traffic

DAYS = 14
LATEST_DECISIONS = 1000
MESSAGES = "messages"
FLAGS = "flags"
CATEGORY = "category:"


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


class Traffic:
    """Counts the messages and flags of each day, in memory, so that clear traffic costs no write."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()

    def count(self, predictions: Iterable[Mapping[str, Any]]) -> None:
        """Count the messages and the flags of these predictions."""
        messages = [
            message for bag in predictions for message in bag["instances"] if "context" not in message
        ]
        flags = [message for message in messages if message["flagged"]]
        with self.lock:
            self.counts.update({MESSAGES: len(messages), FLAGS: len(flags)})
            self.counts.update(CATEGORY + name for flag in flags for name in flag.get("category_flags", ()))

    def save(self, database: Database) -> None:
        """Add the counts so far to the queue's."""
        with self.lock:
            counts = +self.counts
        if not counts:
            return
        day = now().date()
        with database.writing() as connection:
            for name, count in counts.items():
                update = traffic.update().where(traffic.c.day == day, traffic.c.name == name)
                if not connection.execute(update.values(count=traffic.c["count"] + count)).rowcount:
                    connection.execute(traffic.insert().values(day=day, name=name, count=count))
        with self.lock:
            self.counts -= counts


def by_day(database: Database, days: int) -> tuple[list[str], dict[str, list[int]]]:
    """Give the last days, and each name's count on each of them."""
    dates = [now().date() - timedelta(back) for back in reversed(range(days))]
    counts = {name: [0] * days for name in (MESSAGES, FLAGS)}
    query = traffic.select().where(traffic.c.day.between(dates[0], dates[-1])).order_by(traffic.c.name)
    with database.reading() as connection:
        for day, name, count in connection.execute(query):
            counts.setdefault(name, [0] * days)[dates.index(day)] = count
    return [*map(str, dates)], counts


def sample_share(database: Database) -> float | None:
    """Give the share of the traffic that a lead has asked to sample, if one has."""
    with database.reading() as connection:
        return connection.scalar(sa.select(queue.c.sample_share))


def set_sample_share(database: Database, share: float | None) -> None:
    """Store the share of the traffic that a lead wants sampled."""
    with database.writing() as connection:
        connection.execute(queue.update().values(sample_share=share))
