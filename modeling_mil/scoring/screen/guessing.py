"""A ridge regression from a message's tokens to the encoder's own logit. It needs no label.

A message's features are which tokens and pairs of tokens it holds, its length, and what the encoder says of
those tokens when each stands alone. The last let it guess at words that its sample never held.
"""

from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ...model.correction import Array
from ..by_message import ByMessage

FOLDS, HIGHEST = 10, 3
TERMS, MIXER = 2**18, 31_337  # pairs share places, and so do the ids of a larger vocabulary
USUAL_LENGTH, PAIR_WEIGHT = 6, 0.6
DAMPING, STEPS = 2.0, 60
FLOOR, CEILING = -3.0, 1.0  # in logits from the threshold; beyond them, exactness is of no use


class Guesser:
    """Its logits are counted from `threshold`, which is a logit too."""

    def __init__(self, backend: ByMessage, threshold: float) -> None:
        self.backend, self.threshold = backend, threshold
        self.weights = np.zeros(0)
        self._alone = np.zeros(0)  # by token; NaN until it is met

    def fit(self, texts: list[str], logits: Array) -> Array:
        """Gives each text's guess by a fit that did not see it."""
        features, targets = self._features(texts), np.clip(logits, FLOOR, CEILING)

        def fitted(rows: Array) -> Array:
            used = np.unique(features[rows].indices)
            weights = np.zeros(features.shape[1])
            weights[used] = lsqr(features[rows][:, used], targets[rows], DAMPING, iter_lim=STEPS)[0]
            return weights

        folds, held_out = np.arange(len(texts)) % FOLDS, np.empty(len(texts))
        for fold in range(FOLDS):
            held_out[folds == fold] = features[folds == fold] @ fitted(folds != fold)
        self.weights = fitted(folds >= 0)
        return held_out

    def guess(self, texts: list[str]) -> Array:
        return self._features(texts) @ self.weights if texts else np.zeros(0)

    def _features(self, texts: list[str]) -> sparse.csr_array:
        ids = [own or [0] for own in self.backend.token_ids(texts)]
        lengths = np.fromiter(map(len, ids), np.int64)
        tokens, ends = np.fromiter(chain.from_iterable(ids), np.int64), lengths.cumsum()
        starts, alone = ends - lengths, self._logits_alone(tokens)
        ranked = alone[np.lexsort((-alone, np.repeat(np.arange(len(ids)), lengths)))]
        highest = [ranked[np.minimum(starts + rank, ends - 1)] for rank in range(HIGHEST)]
        columns = [np.maximum(own, least) for own in highest for least in (-4, -2, 0, 2)]
        columns += [np.add.reduceat(alone, starts) / lengths, np.log(lengths), np.ones(len(ids))]
        before = np.roll(tokens, 1)
        before[starts] = 0
        # The encoder takes a mean over tokens, so each counts for less in a longer text.
        weights = np.repeat(np.sqrt(USUAL_LENGTH / lengths), lengths)
        held = [
            sparse.csr_array((own * weights, terms % TERMS, [0, *ends]), (len(ids), TERMS))
            for own, terms in ((1, tokens), (PAIR_WEIGHT, before * MIXER + tokens))
        ]
        return sparse.hstack([sparse.csr_array(np.column_stack(columns)), *held], "csr")

    def _logits_alone(self, tokens: Array) -> Array:
        missing = max(tokens.max() + 1 - len(self._alone), 0)
        self._alone = np.pad(self._alone, (0, missing), constant_values=np.nan)
        if len(new := np.unique(tokens[np.isnan(self._alone[tokens])])):
            self._alone[new] = self.backend.logits_alone(new.tolist()) - self.threshold
        return self._alone[tokens]
