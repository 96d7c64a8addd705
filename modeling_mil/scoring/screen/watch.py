"""Where the screen cuts, and how it keeps checking that the cut loses few flags."""

import logging
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from ...model.correction import Array

logger = logging.getLogger(__name__)
AUDIT = 0.02  # the share of screened-out messages that are scored in full all the same
# A cumulative sum raises the alarm once the audit's misses run this many ahead of SLACK times those allowed.
ALARM, SLACK = 5.0, 1.5
MOST_PASSED = 0.7  # of the characters; above it, the screen saves too little
RECENT = 0.25  # the weight of the latest batch in the share that passes
NO_SCREEN = -np.inf


@dataclass
class Watch:
    recall: float
    cut: float  # a message passes from this guess
    passed: float  # the share of the characters, lately
    caught: int = 0  # flags on messages that passed
    missed: int = 0  # flags that only the audit found
    excess: float = 0.0

    @classmethod
    def for_recall(cls, recall: float, guesses: Array, is_flagged: Array, sizes: Array) -> "Watch":
        """From held-out guesses. A new flag falls below the k-th lowest of n with a chance of k / (n + 1)."""
        ranked = np.sort(guesses[is_flagged])
        cut = min(ranked[max(int((1 - recall) * (len(ranked) + 1)) - 1, 0)], 0.0)
        watch = cls(recall, float(cut), float(np.average(guesses >= cut, weights=sizes)))
        watch._drop_if_useless()
        return watch

    def see(self, guesses_of_flags: Array, passed: float, guesses_of_sample: Array) -> None:
        """One batch: the guesses at its flagged messages, and the share that went to the encoder."""
        missed = int((guesses_of_flags < self.cut).sum())
        caught = len(guesses_of_flags) - missed
        self.missed, self.caught = self.missed + missed, self.caught + caught
        if self.cut == NO_SCREEN:
            return
        self.passed += RECENT * (passed - self.passed)
        self.excess = max(self.excess + missed - SLACK * AUDIT * caught * (1 / self.recall - 1), 0.0)
        if self.excess >= ALARM:
            logger.warning(
                "The screen misses more flags than it should: the traffic may have changed. Loosening it."
            )
            twice_as_many = np.quantile(
                guesses_of_sample, max(1 - 2 * np.mean(guesses_of_sample >= self.cut), 0)
            )
            self.cut, self.excess = float(min(twice_as_many, guesses_of_flags.min())), 0.0
        self._drop_if_useless()

    def measured(self) -> tuple[float, float, float]:
        """The share of a full run's flags that were found, and its 95% interval, from Poisson's."""
        found = self.caught + self.missed
        fewest = gammaincinv(self.missed, 0.025) if self.missed else 0.0
        estimate, low, high = (
            float(found / (found + missed * (1 / AUDIT - 1))) if missed else 1.0
            for missed in (self.missed, gammaincinv(self.missed + 1, 0.975), fewest)
        )
        return estimate, low, high

    def _drop_if_useless(self) -> None:
        if self.passed > MOST_PASSED:
            logger.warning(
                "The screen saves too little here, so every message from now on is scored in full."
            )
            self.cut = NO_SCREEN
