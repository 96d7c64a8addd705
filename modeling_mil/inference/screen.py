"""`mil predict --screen`: the tiny starter reads every message, and the full model only those it might flag.

A ridge regression on the tiny starter's vectors guesses how near the full model comes to a flag. It is fitted
on a sample that the full model has scored, and so needs no label. All that the screen does follows from its
input, so a resumed run does the same.
"""

import logging
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..model.correction import Array, products
from ..model.flags import Policy
from ..model.prediction import Highlight, Prediction, TextScores
from ..model.scoring import logits_of, probabilities
from ..model.settings import SEVERE
from .cache import KnownScores
from .recall_monitor import RecallMonitor, is_audited
from .scorer import Scorer

logger = logging.getLogger(__name__)
# In logits from a flag. Beyond these two, exactness is of no use.
FLOOR = -4.0
CEILING = 1.0
DAMPING = 100.0  # in messages' worth of each feature's variance, so a small sample is damped more
# A sample with fewer flags makes up the number from messages that are near the threshold, in logits.
FEWEST_FLAGS = 200
NEAR = -1.0


class Ridge(NamedTuple):
    """The screen's regression, and its cut."""

    weight: Array
    bias: float
    cut: float  # a message goes on to the full model from this guess

    def guesses(self, features: Array) -> Array:
        """Guess how far each message is from a flag, in logits."""
        return products(features, self.weight) + self.bias


def fit_ridge(
    features: Array, margins: Array, flags: Array, grave: Array, loss: float
) -> tuple[Ridge, Array]:
    """Fit guesses of the margins, with a cut that loses that share of the `flags` and nothing `grave`.

    Also gives each message's guess by a fit that did not see it.
    """
    targets = margins.clip(FLOOR, CEILING)
    centre = features.mean(0)
    spread = features.std(0) + 1e-6
    scaled = (features - centre) / spread
    projected = scaled @ np.linalg.inv(scaled.T @ scaled + DAMPING * np.eye(len(centre)))
    weight = (targets - targets.mean()) @ projected
    leverage = np.einsum("md,md->m", projected, scaled)
    held_out = targets - (targets - targets.mean() - scaled @ weight) / (1 - leverage)
    # A new flag falls below the k-th lowest of n with a chance of k / (n + 1).
    ranked = np.sort(held_out[flags])
    cut = min([0.0, ranked[max(int(loss * (len(ranked) + 1)) - 1, 0)], *held_out[grave]])
    bias = targets.mean() - centre @ (weight / spread)
    return Ridge(weight / spread, float(bias), float(cut)), held_out


class Screen:
    """Wraps a scorer. It scores the `sample` in full at once, and is ready after `fit`."""

    def __init__(
        self, full: Scorer, tiny: Scorer, sample: list[str], highlights: bool, recall: float
    ) -> None:
        self.full = full
        self.tiny = tiny
        self.monitor = RecallMonitor(recall)
        self.sample = KnownScores()
        self.sample.add(sample, full.score_texts(sample, highlights))

    def fit(self, policy: Policy) -> None:
        """Learn to keep what this policy flags by any of its thresholds, and all that is `severe`."""
        settings = self.full.settings
        self.policy = policy
        self.threshold = min(part.threshold or settings.instance_threshold for part in policy.parts)
        lowest = [
            min(threshold if name == SEVERE else 1, *(part.categories.get(name, 1) for part in policy.parts))
            for name, threshold in settings.category_thresholds.items()
        ]
        texts = list(self.sample)
        above = logits_of(self.sample.score_texts(texts, False).scores) - logits_of([self.threshold, *lowest])
        margins = above.max(1)
        least_margin = min(np.clip(np.sort(margins)[-FEWEST_FLAGS:][0], NEAR, 0), margins.max())
        column = settings.severe_column
        grave = np.zeros(len(texts), bool) if column is None else above[:, 1 + column] >= 0
        loss = 1 - self.monitor.recall
        self.ridge, guesses = fit_ridge(self._features(texts), margins, margins >= least_margin, grave, loss)
        self.monitor.leads_of_sample = guesses - self.ridge.cut
        passed = np.mean(guesses >= self.ridge.cut)
        logger.info(
            "The screen is fitted. It passes %.0f%% of the messages on to the full model.", 100 * passed
        )

    def score_texts(self, texts: list[str], highlights: bool) -> TextScores:
        """Score in full the texts that might be flagged, and give the others the screen's guess."""
        guesses = self.ridge.guesses(self._features(texts))
        is_checked = np.array([text in self.sample or is_audited(text) for text in texts])
        is_read = is_checked | (guesses - self.ridge.cut >= self.monitor.cut)
        read = list(compress(texts, is_read))
        known = KnownScores({text: self.sample[text] for text in read if text in self.sample})
        if new := [text for text in read if text not in known]:
            known.add(new, self.full.score_texts(new, highlights))

        scores = np.zeros((len(texts), 1 + len(self.full.settings.category_thresholds)))
        scores[:, 0] = probabilities(np.minimum(guesses, -1e-3) + logits_of([self.threshold]))
        found: list[list[Highlight]] | None = [[] for _ in texts] if highlights else None
        if read:
            exact = known.score_texts(read, highlights)
            scores[is_read] = exact.scores
            if found and exact.highlights:
                for place, marked in zip(np.flatnonzero(is_read), exact.highlights, strict=True):
                    found[place] = marked
        return TextScores(scores, found, ~is_read)

    def see(self, predictions: Sequence[Prediction]) -> None:
        """Count a batch's messages and flags. It reads only the records, which a resumed run has too."""
        flagged: dict[str, None] = {}
        for bag in predictions:
            for message in bag["instances"]:
                self.monitor.messages += 1
                self.monitor.screened += message["screened"]
                if any(not reason.startswith("phrase:") for reason in message["flagged_by"]):
                    flagged[self.policy.of(bag["id"]).shown(message["text"])] = None
        # Any other flagged message must have passed the screen.
        audited = [text for text in flagged if is_audited(text) and text not in self.sample]
        leads = self.ridge.guesses(self._features(audited)) - self.ridge.cut
        self.monitor.see(leads, len(flagged))

    def _features(self, texts: list[str]) -> Array:
        """The tiny starter's vector, its logits, and the highest of those, which a flag is nearest to."""
        logits, vectors, _ = self.tiny.embed(texts)
        return np.hstack([vectors, logits, logits.clip(min=0), logits.max(1, keepdims=True)])
