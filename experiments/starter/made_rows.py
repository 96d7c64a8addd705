"""Rows made from other rows.

Offensive and clear ones are changed alike, so that no change tells the label. `plain` is the line as it was.
"""

import random
from collections import defaultdict

import pandas as pd

from .disguises import disguised
from .sources import LABELS
from .written_rows import FRAME, LINE, templates

SHORT = 70  # characters
SURE, DOUBTFUL = 0.9, 0.3  # overall labels


def disguised_rows(rows: pd.DataFrame, count: int, chance: random.Random) -> pd.DataFrame:
    chosen = _short_and_sure(rows[rows.text.map(str.isascii)], count, chance)
    return chosen.assign(text=[disguised(text, chance) for text in chosen.text], source="disguised")


def framed_rows(rows: pd.DataFrame, count: int, chance: random.Random, is_late: bool = False) -> pd.DataFrame:
    """A line inside a written frame, or beside another line that is harmless."""
    frames = defaultdict(list)
    for template in templates(is_late):
        if template.labels == [FRAME]:
            frames[template.language].append(template)
    fillers = _fillers(rows, 8, SHORT)

    def framed(text: str, language: str) -> str:
        if chance.random() < 0.5:
            frame = chance.choice(frames[language if chance.random() < 0.7 and language in frames else "en"])
            return frame.filled(chance).replace(LINE, text.rstrip("."))
        parts = [text, *chance.choices(fillers, k=chance.choice([1, 1, 1, 2]))]
        return chance.choice([" ", " ", ", ", ". "]).join(chance.sample(parts, len(parts)))

    chosen = _short_and_sure(rows, count, chance, DOUBTFUL if is_late else SURE)
    return chosen.assign(text=[*map(framed, chosen.text, chosen.language)], source="framed")


def long_rows(rows: pd.DataFrame, count: int, chance: random.Random, is_late: bool = False) -> pd.DataFrame:
    """Harmless lines around one more line, whose labels the whole takes.

    A mean would water that line down.
    """
    fillers = _fillers(rows[rows.text.map(str.isascii)] if is_late else rows, 25, 130)

    def surrounded(text: str) -> str:
        parts = chance.choices(fillers, k=chance.randint(2, 7))
        while sum(map(len, parts)) > 290:
            parts.pop()
        parts.insert(chance.randint(0, len(parts)), text)
        return " ".join(part + "." * part[-1].isalnum() for part in parts)

    lines = rows if is_late else rows[(rows.source == "written") & (rows.language == "en")]
    chosen = _short_and_sure(lines, count, chance)
    return chosen.assign(text=[surrounded(text) for text in chosen.text], source="long")


def _short_and_sure(
    rows: pd.DataFrame, count: int, chance: random.Random, least: float = SURE
) -> pd.DataFrame:
    short, seed = rows[rows.text.str.len().between(2, SHORT)], chance.getrandbits(32)
    halves = (short[short.offensive > least], short[short.offensive < 0.05])
    chosen = pd.concat(own.sample(count // 2, replace=True, random_state=seed) for own in halves)
    return chosen[["text", "language", "weight", *LABELS]].assign(plain=chosen.text.to_numpy())


def _fillers(rows: pd.DataFrame, shortest: int, longest: int) -> list[str]:
    is_harmless = (rows.offensive < 0.03) & ~(rows[LABELS].max(axis=1) > 0.2)
    return list(rows.text[is_harmless & rows.text.str.len().between(shortest, longest)])
