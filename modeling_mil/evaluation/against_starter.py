"""Two checks on a new model against the one before it: does it rank better, and what has it forgotten?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from .bootstrap import RESAMPLES, interval

FEWEST_OF_A_CLASS = 10  # to tell a gain from luck
SHOWN = 5
GAIN, LOSS, UNCLEAR, NO_GAIN, TOO_FEW = "gain", "loss", "too close to tell", "no gain", "too few to check"


class Ranking(TypedDict):
    """AUCs on the same items, with the 95% interval of their difference."""

    offensive: int
    clear: int
    before: float | None
    after: float | None
    interval: tuple[float, float] | None
    verdict: str


class Kept(TypedDict):
    flagged_before: int
    kept: int
    lost: list[str]  # a few


def must_flag_lines() -> list[str]:
    """Plain abuse that any model should flag: model-written, and model-labelled. Nothing trains on it."""
    return Path(__file__).with_name("must_flag.txt").read_text(encoding="utf-8").splitlines()


def compare_rankings(labels: NDArray[Any], before: NDArray[Any], after: NDArray[Any]) -> Ranking:
    offensive, clear = np.flatnonzero(labels == 1), np.flatnonzero(labels == 0)
    counts = {"offensive": len(offensive), "clear": len(clear)}
    if not (len(offensive) and len(clear)):
        return Ranking(**counts, before=None, after=None, interval=None, verdict=TOO_FEW)  # type: ignore[typeddict-item]

    def aucs(rows: NDArray[Any]) -> NDArray[Any]:
        ranks = rankdata([after[rows], before[rows]], axis=1)[:, : len(offensive)]
        return (ranks.mean(1) - (len(offensive) + 1) / 2) / len(clear)

    chance = np.random.default_rng(0)
    draws = [
        np.concatenate([chance.choice(own, len(own)) for own in (offensive, clear)]) for _ in range(RESAMPLES)
    ]
    low, high = interval(*np.transpose([aucs(rows) for rows in draws]))
    new, old = aucs(np.concatenate([offensive, clear])).tolist()
    verdict = GAIN if low > 0 else LOSS if high < 0 else NO_GAIN if low == high == 0 else UNCLEAR
    if min(counts.values()) < FEWEST_OF_A_CLASS:
        verdict = TOO_FEW
    return Ranking(**counts, before=old, after=new, interval=(low, high), verdict=verdict)  # type: ignore[typeddict-item]


def flags_kept(texts: Sequence[str], before: Sequence[bool], after: Sequence[bool]) -> Kept:
    lost = [text for text, old, new in zip(texts, before, after, strict=True) if old and not new]
    return {"flagged_before": int(sum(before)), "kept": int(sum(before)) - len(lost), "lost": lost[:SHOWN]}


def ranking_in_words(ranking: Ranking) -> str:
    if ranking["interval"] is None:
        return ranking["verdict"]
    low, high = ranking["interval"]
    return (
        f"an AUC of {ranking['before']:.3f} before and {ranking['after']:.3f} after (the 95% interval of the "
        f"change is {low:+.3f} to {high:+.3f}): {ranking['verdict']}"
    )
