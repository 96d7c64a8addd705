"""The words that a correction raises and lowers most, for a person to look over."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..model.correction import Correction
from ..model.linear import LinearBackend
from .features import FEWEST_CONVERSATIONS
from .material import Material
from .readings import Readings

MOST_WORDS, SHOWN = 4000, 15
LEAST_CHANGE = 0.3  # in logits, against the threshold
Words = list[dict[str, str | float]]


def learned_words(
    backend: LinearBackend, material: Material, lessons: Sequence[Correction], moved: float
) -> dict[str, Words]:
    """Each common word is scored as a message of its own, so that its terms and its vector both count."""
    holders = Counter(
        word for bag in material.bags for word in {*re.findall(r"\w+", " ".join(bag["texts"]).lower())}
    )
    words = [
        word
        for word, count in sorted(holders.items(), key=lambda pair: (-pair[1], pair[0]))[:MOST_WORDS]
        if count >= FEWEST_CONVERSATIONS
    ]
    if not (words and lessons):
        return {"raised": [], "lowered": []}
    readings = Readings.of(backend, words)
    before, after = readings.logits, readings.corrected(*lessons, moved=moved) - moved
    changes = after - before

    def top(sign: int) -> Words:
        # By the change in score, since a fall from almost nothing to nothing matters to nobody.
        order = np.argsort(-sign * (expit(before + changes) - expit(before)))
        chosen = [place for place in order if sign * changes[place] >= LEAST_CHANGE][:SHOWN]
        return [
            {"word": words[n], "before": float(expit(before[n])), "after": float(expit(after[n]))}
            for n in chosen
        ]

    return {"raised": top(1), "lowered": top(-1)}
