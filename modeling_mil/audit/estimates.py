"""Shares and their 95% intervals, from labels with weights.

Each share is a / (a + b), for two weighted counts. A count is taken as a gamma variable with the sample's own
mean and variance. Half the time it holds one more message, of the largest weight that it could have met
(Fay and Kim 2017). So a sample with no miss does not give a recall of exactly 1, and with equal weights this
is the mid-p interval of a binomial share. Survey libraries give normal intervals here, which are too narrow.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..evaluation.comparison import Estimate, compare, precision, recall, with_interval_of
from ..model.correction import Array

DRAWS = 4000
FEWEST_FLAGS = 10  # labelled ones, to say anything of a threshold


@dataclass(frozen=True)
class Labels:
    """A labelled sample. A message's weight is the number of the traffic's messages that it stands for."""

    is_abuse: Array
    weights: Array

    def shares(self, flags: Array) -> dict[str, "Share"]:
        """Estimate the prevalence of abuse, and the precision and the recall of these flags."""
        abuse = self.is_abuse
        everything = np.ones(len(flags), bool)
        return {
            "prevalence": self._share(abuse, ~abuse, everything, everything),
            "precision": self._share(abuse & flags, ~abuse & flags, flags, flags),
            "recall": self._share(abuse & flags, abuse & ~flags, flags, ~flags),
        }

    def figures(self, flags: Array) -> dict[str, Estimate]:
        """Give the prevalence, the precision and the recall, each with its interval."""
        return {name: share.estimate for name, share in self.shares(flags).items()}

    def flagged_share(self, flags: Array) -> float:
        """Estimate the share of the traffic that these flags cover."""
        return float(np.average(flags, weights=self.weights))

    def changes(self, before: Array, after: Array) -> dict[str, Estimate]:
        """Give the change from one model's flags to another's, on the same labels."""
        spread = np.sqrt(1 - 1 / self.weights.clip(1))  # a message that was sure to be drawn adds no noise
        return {
            metric.__name__: compare(partial(metric, self.is_abuse), before, after, self.weights, spread)
            for metric in (precision, recall)
        }

    def _share(self, part: Array, rest: Array, part_among: Array, rest_among: Array) -> "Share":
        """Estimate part / (part + rest). The last two mark the messages that could have been in each."""
        rng = np.random.default_rng(0)
        a = self._count(part, part_among, rng)
        b = self._count(rest, rest_among, rng)
        total = self.weights[part | rest].sum()
        draws = np.divide(a, a + b, out=rng.random(DRAWS).round(), where=a + b > 0)
        return Share(float(self.weights[part].sum() / total) if total else None, draws)

    def _count(self, counted: Array, among: Array, rng: np.random.Generator) -> Array:
        """Draw likely values for how many of the traffic's messages are like the `counted` ones.

        Each counted message is there for sure. What is uncertain is how many more it stands for.
        """
        unseen = self.weights[counted].clip(1) - 1
        heaviest = self.weights[among].max() if among.any() else self.weights.max()
        missed = (heaviest - 1) * rng.integers(2, size=DRAWS)  # one more heavy message, in half of the draws
        mean = unseen.sum() + missed.clip(0)
        variance = unseen @ (unseen + 1) + missed * (missed + 1)
        scale = np.divide(variance, mean, out=np.ones(DRAWS), where=mean > 0)
        return counted.sum() + rng.gamma(mean / scale, scale)


@dataclass(frozen=True)
class Share:
    """An estimated share, and random draws of it that give its interval."""

    value: float | None
    draws: Array

    @property
    def estimate(self) -> Estimate:
        """The share with its 95% interval."""
        if self.value is None:
            return {"estimate": None, "low": 0.0, "high": 1.0}
        return with_interval_of(self.value, self.draws)

    def change_from(self, earlier: "Share") -> Estimate:
        """Estimate the change since an earlier sample that was drawn on its own."""
        if self.value is None or earlier.value is None:
            return {"estimate": None, "low": -1.0, "high": 1.0}
        # Both shares' draws come from one seed, so one list is reversed to make the pairs independent.
        return with_interval_of(self.value - earlier.value, self.draws - earlier.draws[::-1])


def labels_to_halve(labelled: int, messages: float) -> int:
    """Give the number of further labels that would halve the intervals.

    An interval's width goes as √(1/n − 1/N).
    """
    messages = max(messages, labelled)
    return round(1 / ((1 / labelled - 1 / messages) / 4 + 1 / messages)) - labelled
