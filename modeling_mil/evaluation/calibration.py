"""Instance scores to chances, from bag labels alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

Array = NDArray[np.float64]
SUREST = 1e-12


def calibrated(scores: Array, starts: NDArray[np.int64], labels: NDArray[np.int64]) -> Array:
    """Platt's σ(a z + b), with the a and b under which noisy-or best explains the bags' labels.

    Instances lie bag after bag, from `starts`. A weak prior holds a near 1, so that a few bags which
    the scores happen to separate do not make every score certain.
    """
    logits = logit(scores.clip(SUREST, 1 - SUREST))

    def loss(line: Array) -> float:
        evidence = np.add.reduceat(np.logaddexp(0, line[0] * logits + line[1]), starts).clip(1e-300)
        return np.where(labels == 1, -np.log(-np.expm1(-evidence)), evidence).sum() + (line[0] - 1) ** 2 / 2

    slope, shift = minimize(
        loss,
        [1.0, 0.0],
        method="Nelder-Mead",
        bounds=[(1e-3, None), (None, None)],
        options={"initial_simplex": [[1, 0], [2, 0], [1, -1]]},
    ).x
    return expit(slope * logits + shift)
