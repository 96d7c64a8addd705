"""What a new model has forgotten, and what it newly flags, on model-written and model-labelled lists."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

SHOWN = 5


class Kept(TypedDict):
    flagged_before: int
    kept: int
    lost: list[str]  # a few


def must_flag_lines() -> list[str]:
    """Give plain abuse that any model should flag. Nothing trains on it."""
    return _lines("must_flag.txt")


def everyday_lines() -> list[str]:
    """Give everyday talk that no model should flag. No adaptation is fitted on it."""
    return _lines("everyday.txt")


def flags_kept(texts: Sequence[str], before: Sequence[bool], after: Sequence[bool]) -> Kept:
    """Count the old model's flags that the new one keeps, and name a few that it loses."""
    lost = [text for text, old, new in zip(texts, before, after, strict=True) if old and not new]
    return {"flagged_before": int(sum(before)), "kept": int(sum(before)) - len(lost), "lost": lost[:SHOWN]}


def _lines(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
