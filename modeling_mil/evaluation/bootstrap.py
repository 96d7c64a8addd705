"""A paired bootstrap over the units that are independent: tweets or threads, never overlapping bags.

The resamples depend on the units alone. So two models scored on the same bags get the same ones, and
can be compared resample by resample.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .metrics import Level, Outcomes
from .thresholds import macro_f1_of_counts

RESAMPLES = 400
Units = Sequence[Sequence[str]]  # for each bag, the units that it is made of


def resampled_metrics(
    draws: Sequence[Outcomes], draw_units: Sequence[Units], once: Outcomes, once_units: Units
) -> dict[str, NDArray[np.float64]]:
    """Give each resample's mean bag F1 and disagreement over `draws`, and its instance F1 on `once`."""
    places = {unit: place for place, unit in enumerate(sorted({u for bag in once_units for u in bag}))}
    counts = np.random.default_rng(0).multinomial(len(places), [1 / len(places)] * len(places), RESAMPLES)

    def extra_counts(units: Units) -> NDArray[Any]:
        return np.stack([(counts[:, [places[u] for u in bag]] - 1).sum(1) for bag in units], axis=1)

    bag_f1 = []
    disagreement = []
    for draw, units in zip(draws, draw_units, strict=True):
        extra = extra_counts(units)
        bag_f1.append(
            _to_first_order(partial(weighted_f1, bag_counts(draw.bags, np.arange(len(units)))), extra)
        )
        disagreement.append(_to_first_order(partial(_weighted_mean, draw.disagreements()), extra))
    return {
        "bag_f1": np.mean(bag_f1, axis=0),
        "instance_f1": weighted_f1(bag_counts(once.instances, once.starts), 1 + extra_counts(once_units)),
        "disagreement": np.mean(disagreement, axis=0),
    }


def _to_first_order(metric: Callable[[NDArray[Any]], NDArray[Any]], extra: NDArray[Any]) -> NDArray[Any]:
    """A metric of bags, for each resample of their units.

    A bag comes up as often as the product of its units' counts, which is 0 for nearly every large
    bag. So this takes the metric's linear change with the counts (the delta method).
    """
    step = 1e-4
    plain = metric(np.ones(extra.shape[1]))
    return plain + (metric(1 + step * extra) - plain) / step


def _weighted_mean(values: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    return weights @ values / weights.sum(-1)


def interval(first: NDArray[Any], second: NDArray[Any]) -> tuple[float, float]:
    """Give the 95% interval of `first` minus `second`."""
    low, high = np.percentile(first - second, [2.5, 97.5])
    return float(low), float(high)


def bag_counts(level: Level, starts: NDArray[Any]) -> NDArray[Any]:
    """Count each bag's hits, false flags, offensive labels and clear labels: `[4, bags]`."""
    offensive = level.labels == 1
    clear = level.labels == 0
    kinds = np.array([level.flags & offensive, level.flags & clear, offensive, clear], dtype=float)
    return np.add.reduceat(kinds, starts, axis=1)


def weighted_f1(counts: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    """Give the macro F1 of bags' counts, for each row of weights."""
    return macro_f1_of_counts(*(counts @ weights.T))
