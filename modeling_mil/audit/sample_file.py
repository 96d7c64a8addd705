"""A sample as a table for a person to fill in. It shows no score and no flag."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.sample_notes import encode_note
from ..data.spreadsheets import write_table
from .drawing import Drawn

COLUMNS = (
    *("bag_id", "instance_key", "before", "author", "text", "label", "after", "time", "weight"),
    *("model", "identity", "note"),
)
LONGEST_CONTEXT = 300  # characters of each message


def write_sample(drawn: Sequence[Drawn], path: Path) -> None:
    """Write the drawn messages as a CSV with an empty column for the labels."""
    write_table(path, COLUMNS, map(_cells, drawn))


def _cells(pick: Drawn) -> list[Any]:
    lines = [_line(message) for message in pick.bag["instances"]]
    cells = pick.message | {
        "bag_id": pick.bag["id"],
        "instance_key": pick.message["key"],
        "before": "\n".join(lines[: pick.place]),
        "after": "\n".join(lines[pick.place + 1 :]),
        "label": "",
        # With two or three places, a spreadsheet may see a date or thousands.
        "weight": f"{pick.weight:.4f}",
        "model": pick.bag.get("model"),
        "note": encode_note(pick.drawing, pick.message["text"]),
    }
    return [cells.get(name) for name in COLUMNS]


def _line(message: dict[str, str]) -> str:
    text = message["text"]
    if len(text) > LONGEST_CONTEXT:
        text = text[:LONGEST_CONTEXT] + "…"
    return f"{message['author']}: {text}" if message.get("author") else text
