"""Files of instance labels: JSON Lines, each with a bag's `id` and its `instance_labels`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import SourceError


def json_lines(path: str | Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object, and where it stands."""
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise SourceError(f"{path} can't be read ({error}). Give a UTF-8 JSON Lines file.") from error
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise SourceError(f"{path}, line {number}: not a JSON object. Mend the line, or remove it.")
        yield f"{path}, line {number}", record


def read_label_file(path: str) -> dict[str, list[int]]:
    """Read a file that gives each bag's message labels, by the bag's id."""
    labels: dict[str, list[int]] = {}
    for where, record in json_lines(path):
        values = record.get("instance_labels")
        if "id" not in record or not isinstance(values, list) or any(v not in (0, 1) for v in values):
            raise SourceError(f'{where}: write it as {{"id": "t1", "instance_labels": [0, 1]}}.')
        if labels.setdefault(str(record["id"]), values) != values:
            raise SourceError(f"{where}: {record['id']!r} had other labels above. Keep one line.")
    return labels


def relabel(bag: dict[str, Any], labels: dict[str, list[int]], path: str) -> dict[str, Any]:
    """Give a bag with the message labels that a label file has for it."""
    values = [int(value) for value in labels.get(bag["id"], [])]
    if len(values) != len(bag["texts"]):
        raise SourceError(
            f"{path} has {len(values)} labels for {bag['id']!r}, which has {len(bag['texts'])} "
            "messages. Give one label for each."
        )
    return bag | {"label": max(values), "instance_labels": values}
