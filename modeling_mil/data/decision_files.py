"""Files of decisions: what the review page downloads, a queue's log, and a sample that was filled in."""

import logging
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..records import Decision
from .columns import plain
from .files import input_files
from .formats import file_records
from .message_keys import text_hash
from .options import ReadOptions
from .rows import message_text
from .sample_notes import decode_note
from .spreadsheets import as_typed
from .values import as_id, as_text, parse_label

logger = logging.getLogger(__name__)
FORMAT_VERSION = 3
LARGEST_WEIGHT = 1e12
SAMPLE_COLUMNS = ("bag_id", "instance_key", "text", "weight", "label")
OPTIONAL_COLUMNS = ("author", "time", "model", "identity")
COLUMNS = {
    plain(name): name
    for name in (
        *SAMPLE_COLUMNS,
        *OPTIONAL_COLUMNS,
        "bag_key",
        "text_hash",
        "note",
        "decided_at",
        "format_version",
    )
}


def file_decisions(path: str | Path, encoding: str | None = None) -> Iterator[Decision]:
    """Yield the decisions in a file.

    A sample's row with no label yet has the label None, and so has an undo.
    """
    is_sample = False
    changed = []
    for file in input_files(path, ReadOptions(encoding=encoding)):
        for where, given in file_records(file):
            record = {COLUMNS.get(plain(name), name): value for name, value in given.items()}
            if is_sample := is_sample or "weight" in record:
                entry = _sampled(record, where)
                changed += [where] if "is_changed" in entry else []
                yield entry
            else:
                yield _decided(record, where)
    if changed:
        logger.warning(
            "%d texts have changed since the sample was drawn, as at %s. A spreadsheet does that when it "
            "saves plain CSV: choose CSV UTF-8.",
            *(len(changed), changed[0]),
        )


def is_sample_file(path: str) -> bool:
    """Say whether a file is a sample that `mil sample` wrote."""
    if not (Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx") and os.path.isfile(path)):
        return False
    first = next(
        (record for file in input_files(path, ReadOptions()) for _, record in file_records(file)), {}
    )
    return {"instancekey", "weight"} <= set(map(plain, first))


def _decided(record: dict[str, Any], where: str) -> Decision:
    if as_text(record.get("format_version", 1)) not in [
        str(earlier + 1) for earlier in range(FORMAT_VERSION)
    ]:
        raise InputError(f"{where}: a decision from a later release. Upgrade modeling-mil.")
    label = parse_label(record.get("label"), ReadOptions(), where)
    bag_id = record.get("bag_key") or record.get("bag_id")
    key = record.get("instance_key")
    lacks_a_label = label is None and "action" not in record
    if lacks_a_label or not (isinstance(bag_id, str | int) and isinstance(key, str)):
        raise InputError(
            f"{where}: not a decision. Give the file that the review page downloads, or a sample with its "
            f"columns {', '.join(SAMPLE_COLUMNS)}."
        )
    if "action" in record:  # a queue's log may have been written for a spreadsheet
        bag_id = as_typed(str(bag_id))
        key = as_typed(key)
    entry = Decision(bag_id=str(bag_id), instance_key=key, label=label, decided_at=record.get("decided_at"))
    if record.get("text_hash"):
        entry["text_hash"] = str(record["text_hash"])
    if record.get("identity"):
        entry["identity"] = str(record["identity"])
    return entry


def _sampled(record: dict[str, Any], where: str) -> Decision:
    if missing := [name for name in ("bag_id", "instance_key", "text") if name not in record]:
        raise InputError(f"{where}: there is no {missing[0]}. Keep the columns {', '.join(SAMPLE_COLUMNS)}.")
    try:
        label = parse_label(record.get("label"), ReadOptions(), where)
    except InputError:
        raise InputError(
            f"{where}: the label {str(record['label'])[:40]!r} is neither yes nor no. Write 1 or yes for "
            "abuse, and 0 or no for the rest."
        ) from None
    text = as_typed(message_text(record["text"], where))
    entry = Decision(
        bag_id=as_typed(as_id(record["bag_id"], "bag_id", where) or "").strip(),
        instance_key=as_typed(as_text(record["instance_key"]) or "").strip(),
        label=label,
        decided_at=None,
        text=text,
        text_hash=text_hash(text),
        weight=_weight(as_text(record.get("weight")) or "", where),
    )
    for name in OPTIONAL_COLUMNS:
        if cell := as_text(record.get(name)):
            entry[name] = as_typed(cell)  # type: ignore[literal-required]
    if note := as_text(record.get("note")):
        try:
            entry["drawing"], is_same = decode_note(note, text)
        except ValueError:
            raise InputError(
                f"{where}: the `note` has been changed. Copy it back from the file that `mil sample` wrote."
            ) from None
        if not is_same:
            entry["is_changed"] = True
    return entry


def _weight(cell: str, where: str) -> float:
    """Read a weight. Its last point or comma is the decimal one, and any other sets off thousands."""
    try:
        weight = float(re.sub(r"[\s']|[.,](?=.*[.,])", "", cell).replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight <= LARGEST_WEIGHT:
        raise InputError(
            f"{where}: the weight is {repr(cell[:40]) if cell.strip() else 'missing'}, and must be a number "
            "above 0, up to a trillion. Copy it back from the file that `mil sample` wrote."
        )
    return weight
