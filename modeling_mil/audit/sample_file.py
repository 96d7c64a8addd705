"""A sample as a table for a person to fill in. It shows no score and no flag."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ..data.cells import inert
from ..data.sample_notes import encode_note
from .drawing import Drawn

COLUMNS = (
    *("bag_id", "instance_key", "before", "author", "text", "label", "after", "time", "weight"),
    *("model", "identity", "note"),
)
LONGEST_CONTEXT = 300  # characters of each message


def write_sample(drawn: Sequence[Drawn], path: Path) -> None:
    """The byte order mark tells Excel that it is UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for own in drawn:
            lines = [_line(message) for message in own.bag["instances"]]
            cells = own.message | {
                "bag_id": own.bag["id"],
                "instance_key": own.message["key"],
                "before": "\n".join(lines[: own.place]),
                "after": "\n".join(lines[own.place + 1 :]),
                "label": "",
                # With two or three places, a spreadsheet may see a date or thousands.
                "weight": f"{own.weight:.4f}",
                "model": own.bag.get("model"),
                "note": encode_note(own.drawing, own.message["text"]),
            }
            writer.writerow(inert(cells.get(name)) for name in COLUMNS)


def _line(message: dict[str, str]) -> str:
    text = message["text"][:LONGEST_CONTEXT] + "…" * (len(message["text"]) > LONGEST_CONTEXT)
    return f"{message['author']}: {text}" if message.get("author") else text
