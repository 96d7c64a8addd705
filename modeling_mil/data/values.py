"""Cells and JSON values to texts, ids, times and labels."""

import re
from datetime import UTC, datetime
from typing import Any

from ..errors import InputError, LabelError
from .options import ReadOptions

EXACT_DIGITS = 15  # the most that a spreadsheet or a float keeps
SHORTENED = re.compile(r"\d[.,]\d+E\+1\d")  # a long number, as Excel saves it in a CSV
UNIX_TIME = re.compile(r"-?\d{9,}(\.\d+)?|\d{1,7}(\.\d+)?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(T|$)")
NUMERIC_DATE = re.compile(r"\s*(?P<first>\d{1,2})(?P<gap>[./-])(?P<second>\d{1,2})(?P=gap)\d")
# The words that are known as labels. OLID's are OFF, for offensive, and NOT.
WORDS = {"1": 1, "true": 1, "yes": 1, "y": 1, "off": 1, "0": 0, "false": 0, "no": 0, "n": 0, "not": 0}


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
        digits = str(int(value))
        return Rounded(digits) if abs(value) > 2**53 else digits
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
    """Read a date that is not in ISO's form. One with dots, such as 03.04.24, has its day first."""
    from dateutil import parser

    numeric = NUMERIC_DATE.match(text)
    if numeric and not date_order:
        first = int(numeric["first"])
        second = int(numeric["second"])
        if numeric["gap"] == ".":
            date_order = "dmy"
        elif first != second and max(first, second) <= 12:
            raise ValueError("it could have the day or the month first. Give --date_order dmy or mdy")
    return parser.parse(text, dayfirst=bool(numeric) and date_order == "dmy", yearfirst=date_order == "ymd")


def parse_label(value: Any, options: ReadOptions, where: str, of_message: bool = False) -> int | None:
    """Give 1, 0, or None for a gap. Messages may have 0 and 1 where conversations have `positive_label`."""
    if value is None or not (word := _word(value)):
        return None
    positive = None if options.positive_label is None else _word(options.positive_label)
    number = _number(word)
    if number is not None and options.label_threshold is not None:
        return int(number >= options.label_threshold)
    if number is not None and not number.is_integer():
        raise LabelError(
            f"{where}: the label {value!r} is a score, and not a class. Say where to cut the scores, as with "
            "--label_threshold 0.5."
        )
    if positive is not None:
        is_for_conversations_only = positive not in WORDS and _number(positive) is None
        if not (of_message and word in WORDS and is_for_conversations_only):
            return int(word == positive)
    if word not in WORDS:
        raise LabelError(
            f"{where}: unknown label {value!r}. Use 1/0, true/false, yes/no or OFF/NOT, or name the "
            "offensive one with --positive_label."
        )
    return WORDS[word]


def _word(value: Any) -> str:
    """Give a label in lower case, with a whole number such as `1.0` written as `1`."""
    word = (as_text(value) or "").strip().casefold()
    number = _number(word)
    return str(int(number)) if number is not None and number.is_integer() else word


def _number(word: str) -> float | None:
    try:
        return float(word.replace(",", ".")) if word[-1:].isdigit() else None
    except ValueError:
        return None
