"""Whatever a user has, to bag records."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..records import Bag
from .files import input_files
from .labels import OutsideLabels
from .options import ReadOptions
from .records import file_records, flatten
from .rows import Row, RowReader
from .store import BagStore

logger = logging.getLogger(__name__)


def read_bags(source: Any, **options: Any) -> list[Bag]:
    """Read bag records from a file, a folder, a `datasets.Dataset`, a DataFrame or a list of records.

    The options are the reading flags of `mil`, such as `text_column="body"` or
    `positive_ids="reported.txt"`.
    """
    return read_labelled([source], ReadOptions(**options))[0]


def read_labelled(sources: list[Any], options: ReadOptions) -> list[list[Bag]]:
    """The bags of each source. A second file of labels is matched against them all together."""
    outside = OutsideLabels.of(options)
    splits = [list(open_bags(source, options)) for source in sources]
    bags = [bag for split in splits for bag in split]
    if outside:
        outside.check_matches([bag["id"] for bag in bags])
    for bag in bags:
        if outside:
            bag["label"] = outside.label(bag["id"])
        elif "label" not in bag and options.instance_label_column:
            known = bag["instance_labels"]
            bag["label"] = 1 if 1 in known else None if None in known else 0
    if options.positive_label and not any(bag.get("label") for bag in bags):
        raise InputError(f"No conversation has the label {options.positive_label!r}. Check --positive_label.")
    return splits


def open_bags(source: Any, options: ReadOptions, labels: bool = True) -> BagStore:
    """Check all of a source, and keep its bags on disk. Without `labels`, none is read."""
    store = BagStore(_without_excluded(_rows(source, RowReader(options, labels)), options))
    if not len(store):
        name = source if isinstance(source, str | Path) else "The data"
        raise InputError(f"{name} holds no conversations. Give it a header and rows, or JSON records.")
    return store


def _rows(source: Any, reader: RowReader) -> Iterator[Row]:
    if isinstance(source, str | Path):
        for file in input_files(source, reader.options):
            one_bag = file.in_folder or reader.options.file_per_bag
            yield from reader.rows(file_records(file), file.name, file.stem if one_bag else None)
        return
    if hasattr(source, "itertuples"):
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    records = ((f"row {n}", flatten(record, f"row {n}")) for n, record in enumerate(source, 1))
    yield from reader.rows(records, "the data", None)


def _without_excluded(rows: Iterable[Row], options: ReadOptions) -> Iterator[Row]:
    texts, authors = _as_list(options.exclude_text), _as_list(options.exclude_author)
    if not (texts or authors):
        yield from rows
        return
    left_out: Counter[str] = Counter()
    for row in rows:
        by = row.lists.get("instance_authors")
        if authors and by is None:
            raise InputError(f"{row.where}: --exclude_author needs authors. Name them with --author_column.")
        kept = []
        for place, message in enumerate(row.lists["texts"]):
            reasons = [text for text in texts if text in message]
            reasons += [author for author in authors if by and author == by[place]]
            left_out.update(reasons[:1])
            if not reasons:
                kept.append(place)
        if kept:
            yield row._replace(lists={key: [values[n] for n in kept] for key, values in row.lists.items()})
    counts = ", ".join(f"{left_out[reason]} for {reason!r}" for reason in [*texts, *authors])
    logger.info(f"Messages left out: {counts}. A conversation with none left goes too.")


def _as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])
