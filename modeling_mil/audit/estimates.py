"""Shares and their 95% intervals, from labels with weights.

Each share is a / (a + b), for two weighted counts. A count is taken as a gamma variable with the sample's own
mean and variance. Half the time it holds one more message, of the largest weight that it could have met
(Fay and Kim 2017). So a sample with no miss does not give a recall of exactly 1, and with equal weights this
is the mid-p interval of a binomial share. Survey libraries give normal intervals here, which are too narrow.
"""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from ..model.correction import Array

DRAWS = 4000
FEWEST_FLAGS = 10  # labelled ones, to say anything of a threshold


class Estimate(TypedDict):
    estimate: float | None  # None where the sample holds nothing to count
    low: float
    high: float


@dataclass(frozen=True)
class Labels:
    """Of the sample's messages."""

    is_abuse: Array
    weights: Array

    def shares(self, flags: Array) -> dict[str, "Share"]:
        abuse, everything = self.is_abuse, np.ones(len(flags), bool)
        return {
            "prevalence": self._share(abuse, ~abuse, everything, everything),
            "precision": self._share(abuse & flags, ~abuse & flags, flags, flags),
            "recall": self._share(abuse & flags, abuse & ~flags, flags, ~flags),
        }

    def figures(self, flags: Array) -> dict[str, Estimate]:
        return {name: own.estimate for name, own in self.shares(flags).items()}

    def flagged_share(self, flags: Array) -> float:
        return float(np.average(flags, weights=self.weights))

    def curve(self, flags_at: Array) -> tuple[Array, Array, Array]:
        """For each row of `flags_at`, `[thresholds, messages]`: precision, recall and the flagged share."""
        found, flagged = flags_at @ (self.weights * self.is_abuse), flags_at @ self.weights
        return (
            found / flagged.clip(1e-12),
            found / max(self.weights @ self.is_abuse, 1e-12),
            flagged / self.weights.sum(),
        )

    def resampled(self) -> Array:
        """`[draws, messages]`: weights for the Bayesian bootstrap, under which two models share each draw."""
        spread = np.sqrt(1 - 1 / self.weights.clip(1))
        noise = np.random.default_rng(0).standard_exponential((DRAWS // 4, len(spread)), np.float32)
        return self.weights * (1 + spread * (noise - 1))

    def changes(self, before: Array, after: Array) -> dict[str, Estimate]:
        """From one model's flags to another's, on the same labels."""
        weights = np.vstack([self.weights, self.resampled()])

        def figures(flags: Array) -> dict[str, Array]:
            found = weights @ (self.is_abuse & flags)
            return {
                "precision": found / (weights @ flags).clip(1e-12),
                "recall": found / (weights @ self.is_abuse).clip(1e-12),
            }

        old, new = figures(before), figures(after)
        return {name: spread_of((new[name] - old[name])[0], (new[name] - old[name])[1:]) for name in old}

    def _share(self, part: Array, rest: Array, part_among: Array, rest_among: Array) -> "Share":
        chance = np.random.default_rng(0)
        a, b = self._count(part, part_among, chance), self._count(rest, rest_among, chance)
        total = self.weights[part | rest].sum()
        draws = np.divide(a, a + b, out=chance.random(DRAWS).round(), where=a + b > 0)
        return Share(float(self.weights[part].sum() / total) if total else None, draws)

    def _count(self, counted: Array, among: Array, chance: np.random.Generator) -> Array:
        """Each counted message is there for sure. What is uncertain is how many more it stands for."""
        unseen, pool = self.weights[counted].clip(1) - 1, self.weights[among] if among.any() else self.weights
        more = (pool.max() - 1) * chance.integers(2, size=DRAWS)
        mean, variance = unseen.sum() + more.clip(0), unseen @ (unseen + 1) + more * (more + 1)
        scale = np.divide(variance, mean, out=np.ones(DRAWS), where=mean > 0)
        return counted.sum() + chance.gamma(mean / scale, scale)


@dataclass(frozen=True)
class Share:
    value: float | None
    draws: Array

    @property
    def estimate(self) -> Estimate:
        return (
            {"estimate": None, "low": 0.0, "high": 1.0}
            if self.value is None
            else spread_of(self.value, self.draws)
        )

    def change_from(self, earlier: "Share") -> Estimate:
        """Between two samples that were drawn apart."""
        if self.value is None or earlier.value is None:
            return {"estimate": None, "low": -1.0, "high": 1.0}
        return spread_of(self.value - earlier.value, self.draws - earlier.draws[::-1])


def spread_of(value: float, draws: Array) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975])
    return {"estimate": float(value), "low": float(min(low, value)), "high": float(max(high, value))}


def labels_to_halve(labelled: int, messages: float) -> int:
    """How many more. An interval's width goes as √(1/n − 1/N)."""
    messages = max(messages, labelled)
    return round(1 / ((1 / labelled - 1 / messages) / 4 + 1 / messages)) - labelled
