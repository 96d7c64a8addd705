"""Learning from reports, and from decisions that were not drawn by chance.

For reports, cross-validation chooses the settings, and may choose no change.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from ..model.correction import Array, Correction, stepped
from .features import Features
from .material import Material
from .reporting import SLOPE, Reporting, abuse_reported

FOLDS = FEWEST_REPORTS = 5
WIDTHS = (1.2, 2.0)  # of the prior
WIDENING_GAIN = 2.0  # in nats; a wider prior is taken only while it gains this much
SILENCE_FALL, DISMISSAL_FALL = 4.0, 16.0  # the most that each can lower a logit
NO_GUARD = 100.0
ALIKE_WIDTH, ALIKE_FALL, WORDS_WIDTH = 0.8, 1.0, 0.5
ANCHOR = 60.0  # how firmly the undecided messages, together, hold to their scores
# In nats of held-out likelihood. Reports that the model already half explains are not noise, and any gain
# counts. Otherwise the gain must be plain.
NOT_NOISE, PLAIN_GAIN = 3.0, 8.0
Losses = Callable[[Array, Array], tuple[Array, Array]]  # from each text's logit, and which units count


class Lesson(NamedTuple):
    corrections: list[Correction]  # none is no change
    held_out: Array  # for each fold, every text's logit from the fit that did not see that fold
    folds: Array  # of each conversation
    settings: dict[str, float | None]


class Trial(NamedTuple):
    loss: float
    width: float
    changes: Array  # [folds, texts]


def from_reports(material: Material, features: Features, logits: Array, cut: float) -> Lesson:
    """`cut` is the logit from which a message is flagged. Silence never takes a flag away."""
    folds = folds_of(material.reported)
    # The rates come from the untouched model. Left free, they would explain few reports by calling all
    # harmless.
    rates, blank = Reporting.fitted(material, logits), np.zeros_like(logits)
    explained, by_chance = (
        rates.losses(logits)[0].sum(),
        Reporting.fitted(material, blank).losses(blank)[0].sum(),
    )
    unchanged, is_noise = min(explained, by_chance), by_chance - explained < NOT_NOISE
    reporting = rates.able_to_learn(logits)
    trial = _best_trial(features, logits, reporting.losses, folds)
    settings = {
        "reported_share": None if is_noise else abuse_reported(material, logits),
        "gain": unchanged - trial.loss,
    }
    if unchanged - trial.loss <= PLAIN_GAIN * is_noise:
        return Lesson([], np.tile(logits, (FOLDS, 1)), folds, settings)
    weights = fitted(features, logits, reporting.losses, folds >= 0, trial.width)
    held_out = stepped(logits, trial.changes, SILENCE_FALL, cut)
    return Lesson(
        [features.lesson(weights, SILENCE_FALL, cut)],
        held_out,
        folds,
        settings | {"prior_width": trial.width},
    )


def from_decisions(material: Material, features: Features, logits: Array, cut: float) -> list[Correction]:
    """A reviewer's label is taken at its word, so there is always some change. It is learned in two steps.

    The first reaches messages that are merely alike, and so takes no flag away. The second may, and reaches
    only messages that share words with dismissed ones.
    """
    decided = material.decided >= 0
    rows, labels = material.rows[decided], material.decided[decided]
    # Decisions come from the top of a queue, and must not move all that lies below it.
    undecided = np.bincount(rows, minlength=len(logits)) == 0
    anchors = ANCHOR * undecided / max(undecided.sum(), 1)
    of_words = features.words_only(rows[labels == 0], rows[labels == 1])

    def losses(own: Array, _: Array) -> tuple[Array, Array]:
        tempered = SLOPE * own[rows]
        slopes = SLOPE * (expit(tempered) - labels)
        return np.logaddexp(0, tempered) - labels * tempered, np.bincount(rows, slopes, len(own))

    # How strict the reviewers are is no reason to move every score.
    strictness = optimize.minimize_scalar(
        lambda shift: losses(logits + shift, decided)[0].sum() + shift**2 / 8
    ).x
    alike = fitted(features, logits + strictness, losses, decided, ALIKE_WIDTH, anchors)
    first = stepped(logits, features.changes(alike), ALIKE_FALL, cut)
    words = fitted(of_words, first, losses, decided, WORDS_WIDTH)
    return [features.lesson(alike, ALIKE_FALL, cut), of_words.lesson(words, DISMISSAL_FALL, NO_GUARD)]


def folds_of(classes: Array) -> Array:
    """Each class is dealt evenly. The material's order is already that of a hash."""
    folds = np.empty(len(classes), int)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % FOLDS
    return folds


def fitted(
    features: Features,
    logits: Array,
    losses: Losses,
    counted: Array,
    width: float,
    anchors: Array | float = 0.0,
) -> Array:
    def loss(changes: Array) -> tuple[float, Array]:
        each, gradient = losses(logits + changes, counted)
        return each.sum() + (anchors * changes) @ changes / 2, gradient + anchors * changes

    return features.fit(loss, width)


def _best_trial(features: Features, logits: Array, losses: Losses, folds: Array) -> Trial:
    trials: list[Trial] = []
    for width in WIDTHS:
        fit = partial(fitted, features, logits, losses, width=width)
        changes = np.array([features.changes(fit(folds != fold)) for fold in range(FOLDS)])
        loss = sum(losses(logits + changes[fold], folds == fold)[0].sum() for fold in range(FOLDS))
        if trials and loss > trials[-1].loss - WIDENING_GAIN:
            break
        trials.append(Trial(loss, width, changes))
    return trials[-1]
