"""Learning from reports, and from decisions.

Cross-validation chooses the settings, and may choose no change.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..model.correction import Array, Correction
from .features import Features
from .reporting import Reporting
from .sample import Sample

FOLDS = FEWEST_REPORTS = 5
WIDTHS = (0.25, 0.5, 1.0, 2.0)  # of the prior, tried in turn while they gain
SILENCE_FLOOR, DISMISSAL_FLOOR = -2.0, -8.0  # the most that each can lower a logit
FLAGS_KEPT = 0.95
# In nats of held-out likelihood. Reports that the model already half explains are not noise, and any gain
# counts. Otherwise the gain must be plain.
NOT_NOISE, PLAIN_GAIN = 5.0, 5.0
Losses = Callable[[Array, Array], tuple[Array, Array]]  # from each text's logit, and which units count


class Lesson(NamedTuple):
    correction: Correction | None  # None is no change
    held_out: Array  # for each fold, every text's logit from the fit that did not see that fold
    folds: Array  # of each conversation
    settings: dict[str, float | str | None]


class Trial(NamedTuple):
    loss: float
    width: float
    changes: Array  # [folds, texts]


def from_reports(sample: Sample, features: Features, logits: Array, cut: float) -> Lesson:
    """`cut` is the logit from which a message is flagged."""
    folds = _folds(sample.reported)
    # The rates come from the untouched model. Left free, they would explain few reports by calling all
    # harmless.
    fitted = [Reporting(sample, by_message).fitted(logits) for by_message in (True, False)]
    unchanged = min(own.losses(logits)[0].sum() for own in fitted)
    by_chance = fitted[0].fitted(np.zeros_like(logits)).losses(np.zeros_like(logits))[0].sum()
    models = [own.able_to_learn(logits) for own in fitted]
    trials = [_best_trial(features, logits, own.losses, folds) for own in models]
    reporting, trial = min(zip(models, trials, strict=True), key=lambda pair: pair[1].loss)
    settings: dict[str, float | str | None] = {
        "reports_arise": "by message" if reporting.by_message else "by thread",
        "reported_share": float(fitted[1].rate) if by_chance - unchanged > NOT_NOISE else None,
        "gain": unchanged - trial.loss,
    }
    if unchanged - trial.loss <= (0 if by_chance - unchanged > NOT_NOISE else PLAIN_GAIN):
        return Lesson(None, np.tile(logits, (FOLDS, 1)), folds, settings)
    weights = _fit(features, logits, reporting.losses, folds >= 0, trial.width)
    lift = _lift(logits, features.changes(weights), sample.copies(), cut)
    held_out = logits + np.maximum(trial.changes + lift, SILENCE_FLOOR)
    return Lesson(
        features.lesson(weights, lift, SILENCE_FLOOR),
        held_out,
        folds,
        settings | {"prior_width": trial.width},
    )


def from_decisions(sample: Sample, features: Features, logits: Array, cut: float) -> Lesson:
    """A moderator's label is taken at its word, so there is always some change."""
    decided = sample.decided >= 0
    rows, labels, bags = sample.rows[decided], sample.decided[decided], sample.bag_of_message[decided]
    folds = _folds(np.bincount(bags, minlength=len(sample.sizes)) > 0)

    def losses(own: Array, counted: Array) -> tuple[Array, Array]:
        each = (np.logaddexp(0, own[rows]) - labels * own[rows]) * counted[bags]
        slopes = (expit(own[rows]) - labels) * counted[bags]
        return np.bincount(bags, each, len(folds)), np.bincount(rows, slopes, len(own))

    trial = _best_trial(features, logits, losses, folds, WIDTHS[1:])
    weights = _fit(features, logits, losses, folds >= 0, trial.width)
    held_out = logits + np.maximum(trial.changes, DISMISSAL_FLOOR)
    return Lesson(features.lesson(weights, 0, DISMISSAL_FLOOR), held_out, folds, {"prior_width": trial.width})


def _folds(classes: Array) -> Array:
    """Each class is dealt evenly. The sample's order is already that of a hash."""
    folds = np.empty(len(classes), int)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % FOLDS
    return folds


def _fit(features: Features, logits: Array, losses: Losses, counted: Array, width: float) -> Array:
    def loss(changes: Array) -> tuple[float, Array]:
        each, gradient = losses(logits + changes, counted)
        return each.sum(), gradient

    return features.fit(loss, width)


def _best_trial(
    features: Features, logits: Array, losses: Losses, folds: Array, widths: tuple[float, ...] = WIDTHS
) -> Trial:
    trials: list[Trial] = []
    for width in widths:
        fit = partial(_fit, features, logits, losses, width=width)
        changes = np.array([features.changes(fit(folds != fold)) for fold in range(FOLDS)])
        loss = sum(losses(logits + changes[fold], folds == fold)[0].sum() for fold in range(FOLDS))
        if trials and loss > trials[-1].loss:
            break
        trials.append(Trial(loss, width, changes))
    return trials[-1]


def _lift(logits: Array, changes: Array, copies: Array, cut: float) -> float:
    """The least rise of every logit that keeps most of the old flags, and as many flags in all."""
    old = logits >= cut
    for lift in np.arange(0, 4, 0.05):
        new = logits + np.maximum(changes + lift, SILENCE_FLOOR) >= cut
        if copies @ new >= copies @ old and copies @ (new & old) >= FLAGS_KEPT * (copies @ old):
            break
    return float(lift)
