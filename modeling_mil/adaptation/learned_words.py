"""The words that a correction raises and lowers most, for a person to look over."""

import re
from collections import Counter

import numpy as np
from scipy.special import expit

from ..inference.scorer import Scorer
from ..model.linear import LinearHead
from .dataset import Dataset
from .embeddings import Embedded
from .features import FEWEST_CONVERSATIONS

MOST_WORDS = 4000
SHOWN = 15
LEAST_CHANGE = 0.3  # in logits
Words = list[dict[str, str | float]]


def learned_words(scorer: Scorer, new: LinearHead, dataset: Dataset) -> dict[str, Words]:
    """Score each common word as a message of its own, so that its terms and its vector both count."""
    holders = Counter(
        word for bag in dataset.bags for word in {*re.findall(r"\w+", " ".join(bag["texts"]).lower())}
    )
    commonest = sorted(holders, key=lambda word: (-holders[word], word))[:MOST_WORDS]
    words = [word for word in commonest if holders[word] >= FEWEST_CONVERSATIONS]
    embedded = Embedded.of(scorer, words)
    before = embedded.logits(scorer.head)[:, 0]
    after = embedded.logits(new)[:, 0]

    def top(sign: int) -> Words:
        # By the change in score, since a fall from almost nothing to nothing matters to nobody.
        order = np.argsort(-sign * (expit(after) - expit(before)))
        chosen = [place for place in order if sign * (after - before)[place] >= LEAST_CHANGE][:SHOWN]
        return [
            {"word": words[place], "before": float(expit(before[place])), "after": float(expit(after[place]))}
            for place in chosen
        ]

    return {"raised": top(1), "lowered": top(-1)}
