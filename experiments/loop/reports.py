"""Simulated reports on the platforms that the starter never saw."""

import random
import zlib
from dataclasses import dataclass

import pandas as pd

from modeling_mil.records import Bag

CLEAR_THREADS = 3  # to each abusive one, on game chat
FEWEST_THREADS = 1000


@dataclass(frozen=True)
class Cell:
    """One setting of the simulated reports."""

    platform: str
    reports: int
    noisy: bool = False  # a tenth of the reports are false, and three quarters of abusive threads have none
    length: int = 10  # of game chat's threads

    def __str__(self) -> str:
        words = f"{self.reports:,} {'noisy' if self.noisy else 'clean'}"
        return f"{words}, long threads" if self.length > 10 else words


def split(rows: pd.DataFrame, salt: str = "") -> tuple[pd.DataFrame, pd.DataFrame]:
    """A third is held out: by thread, or by distinct text where there are no threads."""
    keys = rows.thread.where(rows.thread.notna(), rows.text.str.casefold().str.strip())
    held_out = keys.map(lambda key: random.Random(zlib.crc32(f"{salt}{key}".encode())).random() < 1 / 3)
    return rows[~held_out], rows[held_out]


def reported_bags(rows: pd.DataFrame, cell: Cell, seed: int) -> list[Bag]:
    """The bags hold no message label. In a clean cell, abusive threads past the reports are left out."""
    rng = random.Random(seed)
    false = cell.reports // 10 if cell.noisy else 0
    true = cell.reports - false
    count = 4 * true if cell.noisy else true
    abusive, clear = (
        _made_threads(rows, count, cell.length, rng) if cell.platform == "game chat" else _real_threads(rows)
    )
    abusive = rng.sample(abusive, count)
    clear = rng.sample(clear, len(clear))
    labelled = [(texts, n < true) for n, texts in enumerate(abusive)] + [
        (texts, n < false) for n, texts in enumerate(clear)
    ]
    return [
        {"id": f"{seed}-{n}", "texts": texts, "label": int(label)}
        for n, (texts, label) in enumerate(labelled)
    ]


def reported_players(rows: pd.DataFrame) -> list[Bag]:
    """Give the Tribunal's real reports. A bag is all that one player wrote in one match."""
    return [
        {"id": str(key), "texts": list(lines.text), "label": int(lines.was_reported.any())}
        for key, lines in rows.groupby(["thread", "player"])
    ]


def _real_threads(rows: pd.DataFrame) -> tuple[list[list[str]], list[list[str]]]:
    threads = [(list(thread.text), thread.label.any()) for _, thread in rows.groupby("thread")]
    return [texts for texts, bad in threads if bad], [texts for texts, bad in threads if not bad]


def _made_threads(
    rows: pd.DataFrame, count: int, length: int, rng: random.Random
) -> tuple[list[list[str]], list[list[str]]]:
    """An abusive thread has one to three toxic lines. Real matches are too few, and nearly all toxic."""
    harmless, toxic = (list(rows.text[rows.label == label]) for label in (0, 1))

    def thread(witnesses: int) -> list[str]:
        return rng.sample(rng.sample(toxic, witnesses) + rng.sample(harmless, length - witnesses), length)

    clear = max(CLEAR_THREADS * count, FEWEST_THREADS - count)
    return [thread(rng.randint(1, 3)) for _ in range(count)], [thread(0) for _ in range(clear)]
