"""Decisions from wherever they are: files, or a queue. SQLAlchemy is imported only for a queue."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..data.decision_files import file_decisions
from ..data.decisions import Decisions
from ..data.files import is_queue
from ..errors import InputError
from ..records import Decision


def read_decisions(sources: Iterable[str | Path]) -> Decisions:
    return Decisions.of(entry for source in dict.fromkeys(sources) for entry in source_decisions(source))


def source_decisions(source: str | Path) -> Iterator[Decision]:
    """With the messages of a sample that have no label yet."""
    if is_queue(source):
        from .database import Database
        from .labels import standing_decisions

        yield from standing_decisions(Database(source, may_create=False))
        return
    entries = list(file_decisions(source))
    if entries and all("weight" in entry and entry["label"] is None for entry in entries):
        raise InputError(
            f"{source} has no labels, from its first row to its last. Fill in the column `label` with "
            "1 or yes "
            "for abuse, and 0 or no for the rest."
        )
    yield from entries
