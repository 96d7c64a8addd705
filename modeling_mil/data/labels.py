"""Label words to 1 and 0."""

from typing import Any

from ..errors import LabelError
from .options import ReadOptions
from .values import as_text

WORDS = dict.fromkeys(("1", "true", "yes", "y", "off"), 1) | dict.fromkeys(
    ("0", "false", "no", "n", "not"), 0
)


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
    if positive is not None and not (
        of_message and word in WORDS and positive not in WORDS and _number(positive) is None
    ):
        return int(word == positive)
    if word not in WORDS:
        raise LabelError(
            f"{where}: unknown label {value!r}. Use 1/0, true/false, yes/no or OFF/NOT, or name the "
            "offensive one with --positive_label."
        )
    return WORDS[word]


def _word(value: Any) -> str:
    """`1.0` is `1`."""
    word = (as_text(value) or "").strip().casefold()
    number = _number(word)
    return str(int(number)) if number is not None and number.is_integer() else word


def _number(word: str) -> float | None:
    try:
        return float(word.replace(",", ".")) if word[-1:].isdigit() else None
    except ValueError:
        return None
