"""An audit's figures in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..evaluation.comparison import GAIN, LOSS, Estimate, verdict_of


def with_interval(figure: Estimate) -> str:
    """Write a share as a percentage, with its interval in brackets."""
    if figure["estimate"] is None:
        return "unknown"
    places = int(figure["high"] < 0.2)
    return f"{figure['estimate']:.{places}%} ({figure['low']:.{places}%} to {figure['high']:.{places}%})"


def in_points(change: Estimate) -> str:
    """Say whether a share rose or fell, and by how many percentage points."""
    if change["estimate"] is None:
        return "can't be compared"
    verdict = {GAIN: "is higher", LOSS: "is lower"}.get(verdict_of(change), "is too close to tell")
    estimate, low, high = (100 * value for value in (change["estimate"], change["low"], change["high"]))
    return f"{verdict}: {estimate:+.1f} points ({low:+.1f} to {high:+.1f})"


def in_words(report: Mapping[str, Any]) -> Iterator[str]:
    """Yield the sentences that tell an audit's figures."""
    unlabelled = f" {report['unlabelled']:,} more have no label." if report["unlabelled"] else ""
    yield (
        f"{report['sample']} has {report['labelled']:,} labelled messages, drawn from about "
        f"{report['messages']:,}."
        f"{unlabelled} Brackets give 95% intervals."
    )
    if report["abuse"]:
        yield f"Prevalence: {with_interval(report['prevalence'])} of the traffic is abuse."
    else:
        yield (
            f"Prevalence: the sample holds no abuse, so at most {report['prevalence']['high']:.1%} of the "
            "traffic is."
        )
    yield from _flags(report)
    daily = f", or about {report['flags_a_day']:,.0f} a day" if report["days"] else ""
    threshold = f"a threshold of {report['threshold']:.4g}" if report["threshold"] else "its threshold"
    yield (
        f"At {threshold}, the model {report['model']} flags {report['flagged_share']:.1%} of the "
        f"messages{daily}."
    )
    if report["flags_were_run"]:
        yield "These are the scores of the run that the sample was drawn from, under that run's policy."
    else:
        yield "The sample was scored anew for these figures, each message alone."
    if report["labels_to_halve"]:
        yield f"About {report['labels_to_halve']:,} more labels would halve these intervals."
    if goal := report.get("goal"):
        yield _goal(goal)
    if baseline := report.get("baseline"):
        yield (
            f"The baseline has a precision of {with_interval(baseline['precision'])}, and a recall of "
            f"{with_interval(baseline['recall'])}."
        )
        yield from (
            f"Against the baseline, the model's {name} {in_points(change)}."
            for name, change in report["change"].items()
        )
    if earlier := report.get("earlier"):
        for name, change in report["change_since"].items():
            yield (
                f"Against the {with_interval(earlier[name])} of {earlier['sample']}, the {name} "
                f"{in_points(change)}."
            )


def _flags(report: Mapping[str, Any]) -> Iterator[str]:
    if report["precision"]["estimate"] is None:
        yield "Precision: unknown, since no labelled message is flagged."
    else:
        yield f"Precision: {with_interval(report['precision'])} of the flags are right."
    if report["recall"]["estimate"] is None:
        yield "Recall: unknown, since no labelled message is abuse."
    else:
        yield f"Recall: {with_interval(report['recall'])} of the abuse is flagged."


def _goal(goal: Mapping[str, Any]) -> str:
    name = "precision" if goal["precision"] else "recall"
    if goal["threshold"] is None:
        return f"No threshold reaches a {name} of {goal[name]:.0%} on this sample. `mil adapt` may raise it."
    there = goal["there"]
    return (
        f"For a {name} of {goal[name]:.0%}, use --threshold {goal['threshold']:.4g}. There the precision is "
        f"{with_interval(there['precision'])}, the recall is {with_interval(there['recall'])}, and "
        f"{there['flagged_share']:.1%} of the messages are flagged. These labels chose it, so check it on "
        "the next sample."
    )
