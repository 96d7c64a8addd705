"""Counts of the messages that were scored, and of their flags, by day, and how much of them is sampled."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from .database import Database
from .tables import now, queue, traffic

MESSAGES = "messages"
FLAGS = "flags"
CATEGORY = "category:"


class Traffic:
    """It counts in memory, so that clear traffic costs no write of its own."""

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
