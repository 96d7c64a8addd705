"""Whether one model is better than another on the same bags."""

from typing import Any

from .bootstrap import interval, resampled_metrics
from .metrics import Outcomes, compute_metrics


def compare(model: Outcomes, baseline: Outcomes) -> dict[str, dict[str, Any]]:
    """The gain in each F1 that the labels allow, with a 95% interval from resampling the bags."""
    units = [[str(number)] for number in range(len(model.starts))]
    new, old = (resampled_metrics([own], [units], own, units) for own in (model, baseline))
    new_metrics, old_metrics = compute_metrics(model), compute_metrics(baseline)
    comparison: dict[str, dict[str, Any]] = {}
    for metric in ("bag_f1", "instance_f1"):
        if metric in new_metrics:
            low, high = interval(new[metric], old[metric])
            comparison[metric] = {
                "gain": new_metrics[metric] - old_metrics[metric],
                "interval": [low, high],
                "verdict": "better" if low > 0 else "worse" if high < 0 else "too close to tell",
            }
    return comparison


def in_words(comparison: dict[str, dict[str, Any]]) -> list[str]:
    return [
        "Against the baseline, {metric} is {verdict}: {gain:+.3f} (95% interval {interval[0]:+.3f} to "
        "{interval[1]:+.3f}).".format(metric=metric, **found)
        for metric, found in comparison.items()
    ]


def advice(comparison: dict[str, dict[str, Any]], model: str, baseline: str) -> str:
    verdicts = {found["verdict"] for found in comparison.values()}
    if {"better", "worse"} <= verdicts:
        return f"Keep {baseline} for now: {model} is better at one level, and worse at the other."
    if "better" in verdicts:
        return f"Use {model}: it is better than {baseline}."
    return f"Keep {baseline}: {model} is {'worse' if 'worse' in verdicts else 'not shown to be better'}."
