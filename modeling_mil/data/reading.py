"""Whatever a user has, to bag records."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..records import Bag
from .bag_store import BagStore
from .files import input_files
from .formats import file_records
from .formats.class_names import with_class_names
from .formats.flattening import flat_records
from .options import ReadOptions
from .outside_labels import OutsideLabels
from .platform_rows import PlatformReader
from .rows import Row, RowReader
from .splitting import split_rows

logger = logging.getLogger(__name__)


def read_bags(source: Any, **options: Any) -> list[Bag]:
    """Read bag records from a file, a folder, a `datasets.Dataset`, a DataFrame or a list of records.

    The options are the reading flags of `mil`, such as `text_column="body"` or
    `positive_ids="reported.txt"`.
    """
    return read_labelled([source], ReadOptions(**options))[0]


@dataclass
class LabelledBags:
    """A file's bags with their labels. They stay on disk, and can be read again and again."""

    store: BagStore
    outside: OutsideLabels | None
    from_messages: bool  # with no label of its own, a bag takes its messages'

    def __iter__(self) -> Iterator[Bag]:
        for bag in self.store:
            if self.outside:
                bag["label"] = self.outside.label(bag["id"])
                if reasons := self.outside.reasons.get(bag["id"]):
                    bag["reasons"] = reasons
            elif self.from_messages and "label" not in bag and (known := bag.get("instance_labels")):
                bag["label"] = _label_from_messages(known)
            yield bag


def _label_from_messages(labels: list[int | None]) -> int | None:
    """A bag is offensive if one of its messages is, and clear only if all of them are known to be."""
    if 1 in labels:
        return 1
    return None if None in labels else 0


def read_labelled(sources: list[Any], options: ReadOptions) -> list[list[Bag]]:
    """Read all the bags of each source into memory."""
    return [list(bags) for bags in open_labelled(sources, options)]


def open_labelled(sources: list[Any], options: ReadOptions) -> list[LabelledBags]:
    """Open the bags of each source. A second file of labels is matched against them all together."""
    outside = OutsideLabels.of(options)
    stores = [open_bags(source, options) for source in sources]
    if outside:
        outside.match(chain(*stores))
    splits = [LabelledBags(store, outside, bool(options.instance_label_column)) for store in stores]
    if options.positive_label and not any(bag.get("label") for bag in chain(*splits)):
        raise InputError(f"No conversation has the label {options.positive_label!r}. Check --positive_label.")
    return splits


def open_bags(source: Any, options: ReadOptions, labels: bool = True) -> BagStore:
    """Check all of a source, and keep its bags on disk. Without `labels`, none is read."""
    reader = RowReader(options, labels)
    platforms = PlatformReader(reader.options)
    is_path = isinstance(source, str | Path)
    rows = _file_rows(source, reader, platforms) if is_path else _record_rows(source, reader)
    rows = _without_excluded(rows, options)
    store = BagStore(
        rows if options.split_after is options.split_every is None else split_rows(rows, options)
    )
    platforms.left_out["quotes"] += store.drop_quotes()
    platforms.report()
    if not (len(store) or platforms.seen):
        name = source if isinstance(source, str | Path) else "The data"
        raise InputError(f"{name} holds no conversations. Give it a header and rows, or JSON records.")
    return store


def _file_rows(source: str | Path, reader: RowReader, platforms: PlatformReader) -> Iterator[Row]:
    options = reader.options
    skipped = []
    for file in input_files(source, options):
        if (rows := platforms.rows(file)) is not None:
            yield from rows
        elif file.in_folder and not (options.input_format or file.format_by_name):
            skipped.append(file.name)
        else:
            one_bag = file.in_folder or options.file_per_bag
            yield from reader.rows(file_records(file), file.name, file.stem if one_bag else None)
    if skipped:
        logger.info(
            "Skipping %d files, such as %s: their names give no format that we read. --input_format names "
            "one.",
            len(skipped),
            skipped[0],
        )


def _record_rows(source: Any, reader: RowReader) -> Iterator[Row]:
    if hasattr(source, "itertuples"):
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    elif features := getattr(source, "features", None):
        source = with_class_names(source, features.to_dict(), reader.options.positive_label)
    records = (
        (f"row {n}", flat)
        for n, record in enumerate(source, 1)
        for flat in flat_records(record, f"row {n}", reader.options)
    )
    return reader.rows(records, "the data", None)


def _without_excluded(rows: Iterable[Row], options: ReadOptions) -> Iterator[Row]:
    texts = _as_list(options.exclude_text)
    authors = _as_list(options.exclude_author)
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
