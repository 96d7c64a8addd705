"""How reports come about. Most abuse is never reported, and some reports are false, so silence says little.

With p_i the chance that a conversation's message i is offensive:

    by message:  P(reported) = 1 − (1 − leak) Π (1 − rate · p_i)
    by thread:   P(reported) = 1 − (1 − leak) (1 − rate (1 − Π (1 − p_i)))
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from ..model.correction import Array
from .sample import Sample

# If the model sees nothing in the reports, they may be of abuse that is new to it. It must still be able to
# learn.
MOST_FALSE = 0.3
LIMIT = 12.0  # of a rate's logit


@dataclass(frozen=True)
class Reporting:
    sample: Sample
    by_message: bool
    rate: float = 0.5
    leak: float = 0.01
    shift: float = 0.0  # of every logit: abuse is rarer or commoner here than where the model was calibrated

    def fitted(self, logits: Array) -> "Reporting":
        """With the rates that best explain the reports by these logits, which stay as they are."""

        def at(values: Array) -> Reporting:
            return replace(self, rate=expit(values[0]), leak=expit(values[1]), shift=values[2])

        share = logit(np.clip(self._reported_share(), 1e-5, 0.9))
        found = optimize.minimize(
            lambda values: at(values).losses(logits)[0].sum() + values[2] ** 2 / 2,
            [share, share - 1, 0],
            method="L-BFGS-B",
            bounds=[(-LIMIT, LIMIT)] * 3,
        )
        return at(found.x)

    def able_to_learn(self, logits: Array) -> "Reporting":
        """With no more than `MOST_FALSE` of the reports put down to the leak, and as many reports in all."""
        share = self._reported_share()
        if self.leak <= MOST_FALSE * share:
            return self
        tight, known = (
            replace(self, leak=MOST_FALSE * share),
            self.sample.weights * (self.sample.reported >= 0),
        )

        def gap(rate: float) -> float:
            return abs(
                np.average(1 - replace(tight, rate=expit(rate))._silence(logits)[0], weights=known) - share
            )

        return replace(
            tight, rate=expit(optimize.minimize_scalar(gap, bounds=(-LIMIT, LIMIT), method="bounded").x)
        )

    def losses(self, logits: Array, counted: Array | None = None) -> tuple[Array, Array]:
        """Each conversation's −log likelihood, and the gradient of the `counted` ones' sum for each text.

        The likelihood is that of the sample: a quiet conversation is in it with a chance of one
        over its weight.
        """
        sample = self.sample
        silence, slopes = self._silence(logits)
        silence = silence.clip(1e-12, 1 - 1e-12)
        kept = 1 / sample.weights.max()
        total = 1 - silence + kept * silence
        known = (sample.reported >= 0) & (True if counted is None else counted)
        losses = np.log(total) - np.log(np.where(sample.reported == 1, 1 - silence, kept * silence))
        by_silence = (kept - 1) / total + np.where(sample.reported == 1, 1 / (1 - silence), -1 / silence)
        gradient = np.bincount(sample.rows, (by_silence * known).repeat(sample.sizes) * slopes, len(logits))
        return losses * known, gradient

    def _silence(self, logits: Array) -> tuple[Array, Array]:
        """Each conversation's chance of no report, and its slope by each of its messages' logits."""
        sample, chances = self.sample, expit(logits + self.shift).clip(max=1 - 1e-9)
        each, whole = (self.rate, 1.0) if self.by_message else (1.0, self.rate)
        none = np.exp(
            np.add.reduceat(np.log1p(-each * chances)[sample.rows], sample.sizes.cumsum() - sample.sizes)
        )
        own = (each * chances * (1 - chances) / (1 - each * chances))[sample.rows]
        return (1 - self.leak) * (1 - whole * (1 - none)), -((1 - self.leak) * whole * none).repeat(
            sample.sizes
        ) * own

    def _reported_share(self) -> float:
        return float(
            np.average(self.sample.reported == 1, weights=self.sample.weights * (self.sample.reported >= 0))
        )
