"""Learning from a sample.

It was drawn by chance, so it can also set the threshold, and predict new traffic.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from ..audit.estimates import Labels
from ..model.correction import Array, Correction, stepped
from .features import Features
from .lessons import DISMISSAL_FALL, NO_GUARD, NOT_NOISE, PLAIN_GAIN, WIDENING_GAIN
from .material import Material
from .readings import Readings

FOLDS = 10
WIDTHS = (0.35, 0.7, 1.2)  # of the prior
LEAST_GAIN = 2.0  # in nats of held-out likelihood; with less, the model stays as it is
LEAST_SLOPE, RECALL_KEPT = 0.3, 0.98
FEWEST_OF_A_CLASS = 5
FEWEST_CONVERSATIONS = 50  # with fewer, as in one busy channel, the folds are of messages
MOVES = np.arange(-60, 61) / 20  # of the threshold, in logits
ROUNDING = 1e-4  # in logits


class SampleLesson(NamedTuple):
    corrections: list[Correction]
    moved: float  # the threshold, in logits
    labels: Labels
    # Of each labelled message, in logits above its model's threshold. The second is by a fit that did not see
    # it.
    before: Array
    after: Array


def from_samples(material: Material, features: Features, readings: Readings, logits: Array) -> SampleLesson:
    """`logits` are the texts' after any earlier lessons.

    The fit takes no weights: a message's chance of being drawn rests on its score, and not on its label.
    """
    chosen = material.drawn > 0
    rows, labels = material.rows[chosen], Labels(material.decided[chosen] == 1, material.drawn[chosen])
    own, frozen, is_abuse = features.only(rows), readings.only(rows), labels.is_abuse
    start, folds = logits[rows], _folds(material.bag_of_message[chosen], is_abuse)
    explained, by_chance = (_calibrated(own, is_abuse)[1] for own in (frozen.floored(start), 0 * start))
    # Labels that the scores say nothing of may be noise, and a lucky fit to noise would undo the model.
    is_noise = by_chance - explained < NOT_NOISE
    best, least, width = start, explained - (PLAIN_GAIN if is_noise else LEAST_GAIN), None
    has_both = min(is_abuse.sum(), (~is_abuse).sum()) >= FEWEST_OF_A_CLASS
    for tried in WIDTHS if has_both else ():
        changes = [own.changes(_fit(own, start, is_abuse, folds != fold, tried)) for fold in range(FOLDS)]
        held_out = stepped(start, np.array(changes)[folds, np.arange(len(rows))], DISMISSAL_FALL, NO_GUARD)
        if (loss := _calibrated(frozen.floored(held_out), is_abuse)[1]) < least:
            best, least, width = held_out, loss - WIDENING_GAIN, tried
    corrections = (
        []
        if width is None
        else [own.lesson(_fit(own, start, is_abuse, folds >= 0, width), DISMISSAL_FALL, NO_GUARD)]
    )
    is_changed = not np.allclose(best, frozen.logits, atol=ROUNDING)
    moved = _move(frozen, best, labels) if has_both and is_changed and (corrections or not is_noise) else 0.0
    after = frozen.floored(best, moved) - frozen.cut - moved
    return SampleLesson(corrections, moved, labels, frozen.logits - frozen.cut, after)


def _move(frozen: Readings, held_out: Array, labels: Labels) -> float:
    """The highest threshold that finds nearly as much abuse as the old model does.

    Each message counts by its chance of being abuse, which is steadier than its label.
    """
    logits = frozen.floored(held_out)
    (slope, shift), _ = _calibrated(logits, labels.is_abuse)
    abuse = labels.weights * (expit(slope * logits + shift) + labels.is_abuse) / 2
    found = RECALL_KEPT * abuse @ (frozen.logits >= frozen.cut)
    enough = [
        move for move in MOVES if abuse @ (frozen.floored(held_out, move) >= frozen.cut + move) >= found
    ]
    return float(max(enough)) if enough and (frozen.logits >= frozen.cut).any() else 0.0


def _calibrated(logits: Array, is_abuse: Array) -> tuple[Array, float]:
    """The slope and the shift that best explain the labels, and their loss. Neither changes a ranking."""

    def loss(scale: Array) -> tuple[float, Array]:
        scaled, prior = scale[0] * logits + scale[1], (scale - [1, 0]) * 0.1
        errors = expit(scaled) - is_abuse
        value = (np.logaddexp(0, scaled) - is_abuse * scaled).sum() + prior @ (scale - [1, 0]) / 2
        return value, np.array([errors @ logits, errors.sum()]) + prior

    found = optimize.minimize(loss, [1.0, 0.0], jac=True, bounds=[(0, 3), (None, None)])
    return found.x, float(found.fun)


def _fit(features: Features, logits: Array, is_abuse: Array, counted: Array, width: float) -> Array:
    (slope, shift), _ = _calibrated(logits[counted], is_abuse[counted])
    slope = max(slope, LEAST_SLOPE)

    def loss(changes: Array) -> tuple[float, Array]:
        scaled = slope * (logits + changes) + shift
        return (np.logaddexp(0, scaled) - is_abuse * scaled) @ counted, slope * (
            expit(scaled) - is_abuse
        ) * counted

    return features.fit(loss, width / slope)


def _folds(bags: Array, is_abuse: Array) -> Array:
    """Each class is dealt evenly."""
    groups = np.unique(bags, return_inverse=True)[1]
    if groups.max() < FEWEST_CONVERSATIONS:
        groups = np.arange(len(bags))
    order = np.random.default_rng(0).permutation(groups.max() + 1)
    order = order[np.argsort(np.bincount(groups, is_abuse)[order] > 0, kind="stable")]
    return order.argsort()[groups] % FOLDS
