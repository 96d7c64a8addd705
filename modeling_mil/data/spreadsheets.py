"""Writing CSV for spreadsheets, where users' text must not run as a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

# Some spreadsheets start a new cell after a semicolon or a tab, whatever the quotes.
CELL_START = r"(?:^|(?<=[;\t\n\r]))"
FORMULA = r"""'*[\s"\u200b-\u200f\u2060\ufeff]{0,100}[=+\-@＝＋－＠]"""
UNGUARDED = re.compile(rf"{CELL_START}(?={FORMULA})|^(?='*[\t\r])")
GUARD = re.compile(rf"{CELL_START}'(?={FORMULA})|^'(?='*[\t\r])")
PLAIN_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def inert(cell: Any) -> Any:
    """Put an apostrophe before anything in a cell that a spreadsheet would run as a formula.

    A plain number needs none.
    """
    return cell if not isinstance(cell, str) or PLAIN_NUMBER.fullmatch(cell) else UNGUARDED.sub("'", cell)


def as_typed(cell: str) -> str:
    """Remove the apostrophes that `inert` added."""
    return GUARD.sub("", cell)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file that is safe to open in a spreadsheet. Its byte order mark tells Excel it is UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        write_rows(file, header, rows)


def write_rows(file: IO[str], header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows as CSV, with no cell that a spreadsheet would run."""
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows(map(inert, row) for row in rows)
