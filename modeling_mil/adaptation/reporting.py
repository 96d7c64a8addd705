"""How reports come about. Most abuse is never reported, and some reports are false, so silence says little.

With p_i the chance that a conversation's message i is offensive:

    P(reported) = 1 − (1 − leak) Π (1 − rate · p_i),    p_i = σ(SLOPE · z_i + SHIFT)
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from ..model.correction import Array
from .material import Material

# Away from home a model is too sure of itself. Taken at its word, it would explain every report by a message
# that it already flags, and learn nothing of those that it misses.
SLOPE, SHIFT = 0.6, -0.75
# If the model sees nothing in the reports, they may be of abuse that is new to it. It must still be able to
# learn.
MOST_FALSE = 0.3
LIMIT = 12.0  # of a rate's logit


@dataclass(frozen=True)
class Reporting:
    material: Material
    rate: float
    leak: float

    @classmethod
    def fitted(cls, material: Material, logits: Array) -> "Reporting":
        """With the rates that best explain the reports by these logits, which stay as they are."""
        start = logit(np.clip(_reported_share(material), 1e-5, 0.9)) - 1
        found = optimize.minimize(
            lambda rates: cls(material, *expit(rates)).losses(logits)[0].sum(),
            [start, start],
            bounds=[(-LIMIT, LIMIT)] * 2,
        )
        return cls(material, *expit(found.x))

    def able_to_learn(self, logits: Array) -> "Reporting":
        """With no more than `MOST_FALSE` of the reports put down to the leak."""
        tight = replace(self, leak=min(self.leak, MOST_FALSE * _reported_share(self.material)))
        found = optimize.minimize_scalar(
            lambda rate: replace(tight, rate=expit(rate)).losses(logits)[0].sum(),
            bounds=(-LIMIT, LIMIT),
            method="bounded",
        )
        return replace(tight, rate=expit(found.x))

    def losses(self, logits: Array, counted: Array | bool = True) -> tuple[Array, Array]:
        """Each conversation's −log likelihood, and the gradient of the `counted` ones' sum for each text."""
        material, chances = self.material, expit(SLOPE * logits + SHIFT)
        silence = (1 - self.leak) * _none_of(material, self.rate * chances)
        losses, by_log_silence = _of_silence(material, silence, counted)
        slopes = -SLOPE * self.rate * chances * (1 - chances) / (1 - self.rate * chances)
        return losses, slopes * np.bincount(material.rows, by_log_silence.repeat(material.sizes), len(logits))


def abuse_reported(material: Material, logits: Array) -> float:
    """The share of abusive conversations that get reported, from how often the plainest ones do.

    It fits P(reported) = leak + (share − leak) · P(abusive), with the logits free to shift.
    """

    def loss(values: Array) -> float:
        share, leak = expit(values[:2])
        abusive = 1 - _none_of(material, expit(logits + values[2]))
        return _of_silence(material, 1 - leak - (share - leak) * abusive, True)[0].sum() + values[2] ** 2 / 8

    start = logit(np.clip(_reported_share(material), 1e-5, 0.9))
    return float(
        expit(optimize.minimize(loss, [start + 1, start - 1, -1], bounds=[(-LIMIT, LIMIT)] * 3).x[0])
    )


def _none_of(material: Material, chances: Array) -> Array:
    """Π (1 − chance) over each conversation's messages."""
    logs = np.log1p(-chances.clip(max=1 - 1e-9))[material.rows]
    return np.exp(np.add.reduceat(logs, material.sizes.cumsum() - material.sizes))


def _of_silence(material: Material, silence: Array, counted: Array | bool) -> tuple[Array, Array]:
    """The −log likelihoods, and their slopes by log `silence`, each conversation's chance of no report.

    They are those of what was read, in which a quiet conversation stands with a chance of one over its
    weight.
    """
    silence, kept = silence.clip(1e-12, 1 - 1e-12), 1 / material.weights.max()
    total, known, is_reported = (
        1 - silence + kept * silence,
        (material.reported >= 0) & counted,
        material.reported == 1,
    )
    losses = np.log(total) - np.log(np.where(is_reported, 1 - silence, kept * silence))
    slopes = silence * (kept - 1) / total + np.where(is_reported, silence / (1 - silence), -1)
    return losses * known, slopes * known


def _reported_share(material: Material) -> float:
    return float(np.average(material.reported == 1, weights=material.weights * (material.reported >= 0)))
