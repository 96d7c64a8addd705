"""Decisions from wherever they are: files, or a queue. SQLAlchemy is imported only for a queue."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...data.decision_files import file_decisions
from ...data.decisions import Decisions
from ...data.files import is_queue
from ...errors import InputError
from ...records import Decision

logger = logging.getLogger(__name__)


def read_decisions(sources: Iterable[str | Path]) -> Decisions:
    """Give the last decision on each message, over all the sources."""
    return joined_decisions([list(source_decisions(source)) for source in dict.fromkeys(sources)])


def joined_decisions(of_sources: list[list[Decision]]) -> Decisions:
    """Join several sources' decisions, and say how often they disagree."""
    labels = defaultdict(set)
    for entries in of_sources if len(of_sources) > 1 else ():
        for name, entry in Decisions.of(entries).entries.items():
            labels[name].add(entry["label"])
    if conflicts := sum(len(label) > 1 for label in labels.values()):
        logger.warning(
            "The sources of decisions disagree on %d of their %d messages. On each, the later decision "
            "wins, or else the later source.",
            *(conflicts, len(labels)),
        )
    return Decisions.of(entry for entries in of_sources for entry in entries)


def source_decisions(source: str | Path, encoding: str | None = None) -> Iterator[Decision]:
    """Give one source's decisions, with the messages of its sample that have no label yet."""
    if is_queue(source):
        from .database import Database
        from .labels import standing_decisions

        yield from standing_decisions(Database(source, may_create=False))
        return
    entries = list(file_decisions(source, encoding))
    if entries and all("weight" in entry and entry["label"] is None for entry in entries):
        raise InputError(
            f"{source} has no labels, from its first row to its last. Fill in the column `label` with 1 or "
            "yes for abuse, and 0 or no for the rest."
        )
    yield from entries
