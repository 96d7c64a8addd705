"""Cells and JSON values to texts, ids and times."""

import re
from datetime import UTC, datetime
from typing import Any

from ..errors import InputError

EXACT_DIGITS = 15  # that a spreadsheet or a float keeps
SHORTENED = re.compile(r"\d[.,]\d+E\+1\d")  # a long number, as Excel saves it in a CSV
UNIX_TIME = re.compile(r"-?\d{9,}(\.\d+)?|\d{1,7}(\.\d+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T|$)")
NUMERIC_DATE = re.compile(r"\s*(\d{1,2})([./-])(\d{1,2})\2\d")


class Rounded(str):
    """A number that its file stored with too few digits."""


def as_text(value: Any) -> str | None:
    """Give a value as text, or None for a gap such as NaN."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, float) and value != value:
        return None
    if isinstance(value, float) and value.is_integer():  # pandas turns whole numbers into floats beside a gap
        return (Rounded if abs(value) > 2**53 else str)(int(value))
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def as_id(value: Any, column: str, where: str) -> str | None:
    """Give a value as an id, and refuse a number that has lost its last digits."""
    text = as_text(value)
    if isinstance(text, Rounded) or (text and "E+" in text and SHORTENED.fullmatch(text)):
        raise InputError(
            f"{where}: {column!r} holds {text}, a number that has lost its last digits, so that different "
            "ids would merge. Store the column as text, and export again."
        )
    return text


def parse_time(value: Any, date_order: str | None = None) -> datetime:
    """Read Unix time in any unit, or a written date. Raises `ValueError`."""
    text = str(value).strip()
    try:
        if UNIX_TIME.fullmatch(text):
            seconds = float(text)
            while abs(seconds) > 1e11:  # milliseconds and finer
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        return datetime.fromisoformat(text) if ISO_DATE.match(text) else _written(text, date_order)
    except (OverflowError, OSError) as error:
        raise ValueError(error) from error


def _written(text: str, date_order: str | None) -> datetime:
    from dateutil import parser

    found = NUMERIC_DATE.match(text)
    if (
        found
        and not date_order
        and found[2] != "."
        and int(found[1]) != int(found[3])
        and max(int(found[1]), int(found[3])) <= 12
    ):
        raise ValueError("it could have the day or the month first. Give --date_order dmy or mdy")
    dayfirst = (
        bool(found)
        and date_order != "ymd"
        and (date_order or ("dmy" if found and found[2] == "." else "mdy")) == "dmy"
    )
    return parser.parse(text, dayfirst=dayfirst, yearfirst=date_order == "ymd")
