"""A ridge regression at each exit, to how near the whole encoder comes to a flag. It needs no label."""

from typing import NamedTuple

import numpy as np

from ...model.correction import Array

FLOOR, CEILING = -4.0, 1.0  # in logits from a flag; beyond them, exactness is of no use
DAMPING = 300.0  # in windows' worth of each feature's variance, so a small sample is damped more


class Exit(NamedTuple):
    weight: Array
    bias: float
    cut: float  # a window goes on from this guess


def fit_exit(features: Array, margins: Array, flags: Array, grave: Array, loss: float) -> tuple[Exit, Array]:
    """It loses that share of the `flags`, and no `grave` window. Each guess is by a fit without it."""
    features, targets = features.astype(np.float32), margins.clip(FLOOR, CEILING)
    centre, spread = features.mean(0), features.std(0) + 1e-6
    features = (features - centre) / spread
    damping = DAMPING * np.eye(len(centre))
    projected = features @ np.linalg.inv(features.T @ features + damping).astype(np.float32)
    weight = (targets - targets.mean()).astype(np.float32) @ projected
    leverage = np.einsum("wd,wd->w", projected, features)
    guesses = targets - (targets - targets.mean() - features @ weight) / (1 - leverage)
    # A new flag falls below the k-th lowest of n with a chance of k / (n + 1).
    ranked = np.sort(guesses[flags])
    cut = min([0.0, ranked[max(int(loss * (len(ranked) + 1)) - 1, 0)], *guesses[grave]])
    return Exit(weight / spread, float(targets.mean() - centre @ (weight / spread)), float(cut)), guesses
