"""Whether one model is better than another on the same labels: one paired bootstrap, and one verdict."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from .bootstrap import bag_counts, weighted_f1
from .metrics import Outcomes, compute_metrics

Array = NDArray[Any]
# From one model's scores or flags, and a row of weights for each resample, to a figure for each resample.
Metric = Callable[[Array, Array], Array]
RESAMPLES = 1000
MOST_WEIGHTS = 2_000_000  # that are resampled at once
FEWEST_OF_A_CLASS = 10  # to tell a gain from luck
GAIN = "gain"
LOSS = "loss"
UNCLEAR = "too close to tell"
NO_GAIN = "no gain"
TOO_FEW = "too few to check"
IN_EVALUATIONS = {GAIN: "better", LOSS: "worse"}


class Estimate(TypedDict):
    """A figure and its 95% interval."""

    estimate: float | None  # None where the labels hold nothing to count
    low: float
    high: float


def with_interval_of(value: float, draws: Array) -> Estimate:
    """Give a value with the 95% interval of its draws."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return {"estimate": float(value), "low": float(min(low, value)), "high": float(max(high, value))}


def compare(metric: Metric, before: Array, after: Array, weights: Array, spread: Any = 1.0) -> Estimate:
    """Give the change in a metric from one model to another, by a Bayesian bootstrap that both share.

    `spread` narrows the resampling of a unit that stands for few others, down to 0 for one that was sure to
    be drawn.
    """
    rng = np.random.default_rng(0)
    at_once = max(MOST_WEIGHTS // len(weights), 1)
    draws = []
    for start in range(0, RESAMPLES, at_once):
        noise = rng.standard_exponential((min(at_once, RESAMPLES - start), len(weights)))
        resampled = weights * (1 + spread * (noise - 1))
        draws.append(metric(after, resampled) - metric(before, resampled))
    [change] = metric(after, weights[None]) - metric(before, weights[None])
    return with_interval_of(change, np.concatenate(draws))


def verdict_of(change: Estimate) -> str:
    """Call a change a gain or a loss only if its whole interval agrees."""
    if change["low"] > 0:
        return GAIN
    if change["high"] < 0:
        return LOSS
    return NO_GAIN if change["low"] == change["high"] == 0 else UNCLEAR


def precision(is_abuse: Array, flags: Array, weights: Array) -> Array:
    """Give the weighted share of the flags that are abuse."""
    return weights @ (is_abuse & flags) / (weights @ flags).clip(1e-12)


def recall(is_abuse: Array, flags: Array, weights: Array) -> Array:
    """Give the weighted share of the abuse that is flagged."""
    return weights @ (is_abuse & flags) / (weights @ is_abuse).clip(1e-12)


def f1(is_abuse: Array, flags: Array, weights: Array) -> Array:
    """Give the weighted F1 of the offensive class."""
    return 2 * (weights @ (is_abuse & flags)) / (weights @ is_abuse + weights @ flags).clip(1e-12)


def auc(is_abuse: Array, scores: Array, weights: Array) -> Array:
    """Give the weighted chance that abuse scores above a clear message."""
    abuse, clear = _by_score(is_abuse, scores, weights)
    clear_below = clear.sum(1, keepdims=True) - clear.cumsum(1) + clear / 2
    return (abuse * clear_below).sum(1) / (abuse.sum(1) * clear.sum(1)).clip(1e-12)


def average_precision(is_abuse: Array, scores: Array, weights: Array) -> Array:
    """Give the weighted mean of the precision at each abusive message's score."""
    abuse, clear = _by_score(is_abuse, scores, weights)
    precisions = abuse.cumsum(1) / (abuse + clear).cumsum(1).clip(1e-12)
    return (abuse * precisions).sum(1) / abuse.sum(1).clip(1e-12)


def _by_score(is_abuse: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """Give the weights of abuse and of clear messages at each distinct score, the highest first."""
    order = np.argsort(-scores, kind="stable")
    starts = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    ordered = weights[:, order]
    abuse = np.add.reduceat(ordered * is_abuse[order], starts, axis=1)
    return abuse, np.add.reduceat(ordered, starts, axis=1) - abuse


class Ranking(TypedDict):
    """AUCs on the same items, with the 95% interval of their difference."""

    offensive: int
    clear: int
    before: float | None
    after: float | None
    interval: tuple[float, float] | None
    verdict: str


def compare_rankings(labels: Array, before: Array, after: Array) -> Ranking:
    """Compare two models' AUCs. An item with a label other than 0 or 1 is left out."""
    known = (labels == 0) | (labels == 1)
    is_abuse = labels[known] == 1
    offensive = int(is_abuse.sum())
    clear = int((~is_abuse).sum())
    if not (offensive and clear):
        return Ranking(
            offensive=offensive, clear=clear, before=None, after=None, interval=None, verdict=TOO_FEW
        )
    metric = partial(auc, is_abuse)
    weights = np.ones(len(is_abuse))
    change = compare(metric, before[known], after[known], weights)
    return Ranking(
        offensive=offensive,
        clear=clear,
        before=float(metric(before[known], weights[None])[0]),
        after=float(metric(after[known], weights[None])[0]),
        interval=(change["low"], change["high"]),
        verdict=TOO_FEW if min(offensive, clear) < FEWEST_OF_A_CLASS else verdict_of(change),
    )


def ranking_in_words(ranking: Ranking) -> str:
    """Write a comparison of two AUCs as a sentence."""
    if ranking["interval"] is None:
        return ranking["verdict"]
    low, high = ranking["interval"]
    return (
        f"an AUC of {ranking['before']:.3f} before and {ranking['after']:.3f} after (the 95% interval of the "
        f"change is {low:+.3f} to {high:+.3f}): {ranking['verdict']}"
    )


def compare_outcomes(model: Outcomes, baseline: Outcomes) -> dict[str, dict[str, Any]]:
    """Give the gain in each F1 that the labels allow, with a 95% interval from resampling the bags."""
    bags = np.arange(len(model.starts))
    counts = {
        "bag_f1": [bag_counts(outcomes.bags, bags) for outcomes in (baseline, model)],
        "instance_f1": [bag_counts(outcomes.instances, outcomes.starts) for outcomes in (baseline, model)],
    }
    comparison = {}
    for name in (name for name in counts if name in compute_metrics(model)):
        change = compare(weighted_f1, counts[name][0], counts[name][1], np.ones(len(bags)))
        comparison[name] = {
            "gain": change["estimate"],
            "interval": [change["low"], change["high"]],
            "verdict": IN_EVALUATIONS.get(verdict_of(change), UNCLEAR),
        }
    return comparison


def in_words(comparison: dict[str, dict[str, Any]]) -> list[str]:
    """Write a sentence for each metric of a comparison."""
    return [
        "Against the baseline, {metric} is {verdict}: {gain:+.3f} (95% interval {interval[0]:+.3f} to "
        "{interval[1]:+.3f}).".format(metric=metric, **found)
        for metric, found in comparison.items()
    ]


def advice(comparison: dict[str, dict[str, Any]], model: str, baseline: str) -> str:
    """Say which of two models to use."""
    verdicts = {found["verdict"] for found in comparison.values()}
    if {"better", "worse"} <= verdicts:
        return f"Keep {baseline} for now: {model} is better at one level, and worse at the other."
    if "better" in verdicts:
        return f"Use {model}: it is better than {baseline}."
    return f"Keep {baseline}: {model} is {'worse' if 'worse' in verdicts else 'not shown to be better'}."
