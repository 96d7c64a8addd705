"""Users' text in a spreadsheet's cell, where it must not run as a formula."""

import re
from typing import Any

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
