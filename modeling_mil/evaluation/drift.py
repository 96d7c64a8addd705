"""Whether two sets of texts use words differently (Lim and Tayyar Madabushi 2020, §5.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata, wilcoxon
from sklearn.feature_extraction.text import CountVectorizer

from ..errors import InputError

WORDS = 1000
FEWEST_BAGS = FEWEST_WORDS = 20
# Drift is reported when both of these are passed.
P_VALUE = 0.01
EFFECT_SIZE = 0.2
SHOWN = 10


def word_drift(first: Sequence[Sequence[str]], second: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Run wilcoxon's signed-rank test, with one pair for each common word.

    A word's frequencies in two sets sum to nothing in particular, but over all words the rises and falls
    cancel, and a test on them is blind to most drift. So the pair is the size of the word's gap between the
    two sets, and that of its gap when the same bags are split at random.
    """
    if min(len(first), len(second)) < FEWEST_BAGS:
        raise InputError(f"Each set needs at least {FEWEST_BAGS} conversations. Give more.")
    vectoriser = CountVectorizer(max_features=WORDS, token_pattern=r"[@#]?\w+")
    try:
        counts = vectoriser.fit_transform(" ".join(bag) for bag in [*first, *second])
    except ValueError:  # not one word
        counts = np.zeros((0, 0))
    if counts.shape[1] < FEWEST_WORDS:
        raise InputError(f"The texts have fewer than {FEWEST_WORDS} distinct words. Check --text_column.")

    def frequencies(order: Any) -> list[Any]:
        totals = [np.asarray(counts[part].sum(0))[0] for part in np.split(order, [len(first)])]
        return [total / max(total.sum(), 1) for total in totals]

    before, after = frequencies(np.arange(counts.shape[0]))
    rng = np.subtract(*frequencies(np.random.default_rng(0).permutation(counts.shape[0])))
    # On one scale, so that a few common words do not take all the top ranks.
    noise = np.sqrt(np.asarray(counts.sum(0))[0] / counts.sum())
    excess = (np.abs(after - before) - np.abs(rng)) / noise
    excess = excess[excess != 0]
    ranks = rankdata(np.abs(excess))
    p_value = float(wilcoxon(excess, alternative="greater").pvalue) if len(excess) else 1.0
    effect_size = float(np.sign(excess) @ ranks / max(ranks.sum(), 1))  # the rank-biserial correlation

    words = vectoriser.get_feature_names_out()
    order = np.argsort((after - before) / noise)

    def per_thousand(columns: Any) -> dict[str, list[float]]:
        return {words[c]: [round(1000 * before[c], 2), round(1000 * after[c], 2)] for c in columns[:SHOWN]}

    return {
        "drifted": p_value < P_VALUE and effect_size > EFFECT_SIZE,
        "p_value": p_value,
        "effect_size": effect_size,
        "commoner_in_first": per_thousand([c for c in order if before[c] > after[c]]),
        "commoner_in_second": per_thousand([c for c in order[::-1] if after[c] > before[c]]),
    }
