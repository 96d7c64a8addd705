"""How reports come about. Most abuse is never reported, and some reports are false, so silence says little.

With p_i the chance that a conversation's message i is offensive:

    P(reported) = 1 − (1 − leak) Π (1 − rate · p_i),    p_i = σ(SLOPE · z_i + SHIFT)
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from ..model.correction import Array
from .dataset import Dataset
from .features import Features
from .fit import Evidence, cross_validate, fit, folds_of, held_out_loss

# Away from home a model is too sure of itself. Taken at its word, it would explain every report by a message
# that it already flags, and learn nothing of those that it misses.
SLOPE = 0.6
SHIFT = -0.75
# If the model sees nothing in the reports, they may be of abuse that is new to it. It must still be able to
# learn.
MOST_FALSE = 0.3
LIMIT = 12.0  # of a rate's logit
FEWEST_REPORTS = 5
PRIOR_STDS = (1.5, 2.5)
# In nats of held-out likelihood. A wider prior must gain the first. Reports that the model explains by the
# second are not noise, and then any gain counts. Other reports must gain the third.
WIDENING_GAIN = 2.0
NOT_NOISE = 3.0
PLAIN_GAIN = 8.0


class ReportsFit(NamedTuple):
    """The fit to the reports alone, and whether it helps on conversations that it did not see."""

    helps: bool
    evidence: Evidence
    weights: Array
    held_out: Array  # [folds, texts]: what is added to each logit by the fit that did not see that fold
    settings: dict[str, float | None]


def fit_reports(
    dataset: Dataset, features: Features, logits: Array, beside: Sequence[Evidence]
) -> ReportsFit:
    """Choose the prior by cross-validation, or no change at all. A wide prior harms weak reports."""
    # The rates come from the untouched model. Left free, they would explain few reports by calling all
    # harmless.
    rates = ReportLikelihood.fitted(dataset, logits)
    explained = rates.losses(logits)[0].sum()
    by_chance = ReportLikelihood.fitted(dataset, 0 * logits).losses(0 * logits)[0].sum()
    is_noise = by_chance - explained < NOT_NOISE
    evidence = rates.able_to_learn(logits).evidence(features, logits)

    trials: list[tuple[float, float, list[Array]]] = []
    for prior_std in PRIOR_STDS:
        of_folds = cross_validate([evidence, *beside], prior_std)
        loss = held_out_loss(evidence, of_folds)
        if trials and loss > trials[-1][0] - WIDENING_GAIN:
            break
        trials.append((loss, prior_std, of_folds))
    loss, prior_std, of_folds = trials[-1]
    gain = min(explained, by_chance) - loss
    settings = {"reported_share": None if is_noise else abuse_reported(dataset, logits), "gain": gain}
    if gain <= PLAIN_GAIN * is_noise:
        return ReportsFit(
            False, evidence, np.zeros(features.size), np.zeros((len(of_folds), len(logits))), settings
        )
    held_out = np.array([features.changes(weights) for weights in of_folds])
    return ReportsFit(
        True, evidence, fit([evidence, *beside], prior_std), held_out, settings | {"prior_width": prior_std}
    )


@dataclass(frozen=True)
class ReportLikelihood:
    """The chance that a conversation is reported, as a noisy-or of its messages."""

    dataset: Dataset
    rate: float
    leak: float

    @classmethod
    def fitted(cls, dataset: Dataset, logits: Array) -> "ReportLikelihood":
        """Fit the rates that best explain the reports, while the logits stay as they are."""
        start = logit(np.clip(_reported_share(dataset), 1e-5, 0.9)) - 1
        found = optimize.minimize(
            lambda rates: cls(dataset, *expit(rates)).losses(logits)[0].sum(),
            [start, start],
            bounds=[(-LIMIT, LIMIT)] * 2,
        )
        return cls(dataset, *expit(found.x))

    def able_to_learn(self, logits: Array) -> "ReportLikelihood":
        """Refit the rate, with no more than `MOST_FALSE` of the reports put down to the leak."""
        tight = replace(self, leak=min(self.leak, MOST_FALSE * _reported_share(self.dataset)))
        found = optimize.minimize_scalar(
            lambda rate: replace(tight, rate=expit(rate)).losses(logits)[0].sum(),
            bounds=(-LIMIT, LIMIT),
            method="bounded",
        )
        return replace(tight, rate=expit(found.x))

    def evidence(self, features: Features, logits: Array) -> Evidence:
        """Give the reports as the fit takes them, on top of these logits."""
        folds = folds_of(self.dataset.reported)
        return Evidence(features, lambda changes, counted: self.losses(logits + changes, counted), folds)

    def losses(self, logits: Array, counted: Array | bool = True) -> tuple[Array, Array]:
        """Give each conversation's −log likelihood, and the gradient of the `counted` ones' sum for each
        text.
        """
        dataset = self.dataset
        chances = expit(SLOPE * logits + SHIFT)
        silence = (1 - self.leak) * _none_of(dataset, self.rate * chances)
        losses, by_log_silence = _of_silence(dataset, silence, counted)
        slopes = -SLOPE * self.rate * chances * (1 - chances) / (1 - self.rate * chances)
        return losses, slopes * np.bincount(dataset.rows, by_log_silence.repeat(dataset.sizes), len(logits))


def abuse_reported(dataset: Dataset, logits: Array) -> float:
    """Estimate the share of abusive conversations that get reported, from how often the plainest ones do.

    It fits P(reported) = leak + (share − leak) · P(abusive), with the logits free to shift.
    """

    def loss(values: Array) -> float:
        share, leak = expit(values[:2])
        abusive = 1 - _none_of(dataset, expit(logits + values[2]))
        return _of_silence(dataset, 1 - leak - (share - leak) * abusive, True)[0].sum() + values[2] ** 2 / 8

    start = logit(np.clip(_reported_share(dataset), 1e-5, 0.9))
    return float(
        expit(optimize.minimize(loss, [start + 1, start - 1, -1], bounds=[(-LIMIT, LIMIT)] * 3).x[0])
    )


def _none_of(dataset: Dataset, chances: Array) -> Array:
    """Π (1 − chance) over each conversation's messages."""
    logs = np.log1p(-chances.clip(max=1 - 1e-9))[dataset.rows]
    return np.exp(np.add.reduceat(logs, dataset.sizes.cumsum() - dataset.sizes))


def _of_silence(dataset: Dataset, silence: Array, counted: Array | bool) -> tuple[Array, Array]:
    """The −log likelihoods, and their slopes by log `silence`, each conversation's chance of no report.

    They are those of what was read, in which a quiet conversation stands with a chance of one over its
    weight.
    """
    silence = silence.clip(1e-12, 1 - 1e-12)
    kept = 1 / dataset.weights.max()
    total = 1 - silence + kept * silence
    known = (dataset.reported >= 0) & counted
    is_reported = dataset.reported == 1
    losses = np.log(total) - np.log(np.where(is_reported, 1 - silence, kept * silence))
    slopes = silence * (kept - 1) / total + np.where(is_reported, silence / (1 - silence), -1)
    return losses * known, slopes * known


def _reported_share(dataset: Dataset) -> float:
    return float(np.average(dataset.reported == 1, weights=dataset.weights * (dataset.reported >= 0)))
