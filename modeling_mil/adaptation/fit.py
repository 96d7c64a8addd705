"""The one fit: the most probable weights of some features, under some likelihoods and a normal prior."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from ..model.correction import Array
from .features import Features

FOLDS = 5
STEPS = 80  # of L-BFGS, at most
FEWEST_GROUPS = 50  # with fewer conversations, as in one busy channel, the folds are of messages
# A likelihood. It is given the change to each text's logit, and a mask of the units that count. It returns
# each unit's loss, and the derivative of their sum by each text's logit.
Losses = Callable[[Array, Array], tuple[Array, Array]]


class Evidence(NamedTuple):
    """Labels of one kind. A unit is what has a label: a message, or a conversation."""

    features: Features  # of its texts
    losses: Losses
    folds: Array  # of its units; one whose fold is -1 is never held out


def labelled(features: Features, logits: Array, labels: Array, folds: Array, weight: float = 1.0) -> Evidence:
    """Give the logistic likelihood of messages' labels, on top of their `logits`."""

    def losses(changes: Array, counted: Array) -> tuple[Array, Array]:
        corrected = logits + changes
        cross_entropy = np.logaddexp(0, corrected) - labels * corrected
        return weight * counted * cross_entropy, weight * counted * (expit(corrected) - labels)

    return Evidence(features, losses, folds)


def fit(evidence: Sequence[Evidence], prior_std: float = 1.0, held_out: int | None = None) -> Array:
    """Give the most probable weights, from every unit that is not in the fold `held_out`."""

    def objective(standardised: Array) -> tuple[float, Array]:
        """Give the negative log posterior and its gradient, for weights in units of `prior_std`."""
        loss = standardised @ standardised / 2
        gradient = standardised.copy()
        for features, losses, folds in evidence:
            of_units, slopes = losses(features.changes(prior_std * standardised), folds != held_out)
            loss += of_units.sum()
            gradient += prior_std * features.gradient(slopes)
        return loss, gradient

    start = np.zeros(evidence[0].features.size)
    options = {"maxiter": STEPS, "ftol": 1e-5}
    return prior_std * optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x


def cross_validate(evidence: Sequence[Evidence], prior_std: float = 1.0) -> list[Array]:
    """Give the weights that each fold gets from all the others."""
    return [fit(evidence, prior_std, fold) for fold in range(FOLDS)]


def held_out_loss(evidence: Evidence, of_folds: Sequence[Array]) -> float:
    """Sum each fold's loss under the weights that were fitted without it."""
    features, losses, folds = evidence
    return sum(
        losses(features.changes(weights), folds == fold)[0].sum() for fold, weights in enumerate(of_folds)
    )


def folds_of(classes: Array, groups: Array | None = None) -> Array:
    """Deal each class evenly into the folds. The units of a group stay together, if the groups are many."""
    group_of_unit = np.arange(len(classes))
    if groups is not None and len(np.unique(groups)) >= FEWEST_GROUPS:
        _, group_of_unit = np.unique(groups, return_inverse=True)
    class_of_group = np.full(group_of_unit.max(initial=-1) + 1, -1)  # the highest of its units
    np.maximum.at(class_of_group, group_of_unit, classes.astype(int))
    # Shuffle the groups, sort them by class, and deal them out like cards.
    shuffled = np.random.default_rng(0).permutation(len(class_of_group))
    by_class = shuffled[np.argsort(class_of_group[shuffled], kind="stable")]
    fold_of_group = by_class.argsort() % FOLDS
    return fold_of_group[group_of_unit]
