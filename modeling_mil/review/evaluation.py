"""The evaluation page: precision-recall curves, and the worst mistakes."""

from pathlib import Path

from sklearn.metrics import precision_recall_curve

from ..evaluation.metrics import Level, Outcomes, compute_metrics
from ..model.prediction import Prediction
from .rendering import page_html

WORST = 10


def write_evaluation(
    path: Path,
    outcomes: dict[str, Outcomes],
    predictions: list[Prediction],
    verdicts: list[str],
    names: dict[str, str],
) -> None:
    """`outcomes` holds those of the `model`, whose `predictions` these are, and perhaps a `baseline`'s."""
    levels = {
        "Conversations": {name: own.bags.labelled() for name, own in outcomes.items()},
        "Messages": {name: own.instances.labelled() for name, own in outcomes.items()},
    }
    curves = {
        title: {name: _points(level) for name, level in own.items()}
        for title, own in levels.items()
        if own["model"].labels.any()
    }
    tops = [(bag["id"], max(bag["instances"], key=lambda i: i["score"])["text"]) for bag in predictions]
    messages = [(bag["id"], instance["text"]) for bag in predictions for instance in bag["instances"]]
    mistakes = _mistakes("conversations", outcomes["model"].bags, tops)
    if "Messages" in curves:
        mistakes |= _mistakes("messages", outcomes["model"].instances, messages)
    metrics = {name: compute_metrics(own) for name, own in outcomes.items()}
    path.write_bytes(
        page_html(
            "evaluation.html",
            names=names,
            verdicts=verdicts,
            curves=curves,
            metrics=metrics,
            mistakes=mistakes,
        )
    )


def _points(level: Level) -> str:
    precision, recall, _ = precision_recall_curve(level.labels, level.scores)
    points = (f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in zip(recall, precision, strict=True))
    return " ".join(dict.fromkeys(points))


def _mistakes(
    what: str, level: Level, shown: list[tuple[str, str]]
) -> dict[str, list[tuple[str, float, str]]]:
    order = level.scores.argsort()
    missed = [n for n in order if level.labels[n] == 1 and not level.flags[n]]
    false = [n for n in order[::-1] if level.labels[n] == 0 and level.flags[n]]
    return {
        f"{kind} {what}": [(shown[n][0], level.scores[n], shown[n][1]) for n in rows[:WORST]]
        for kind, rows in (("Falsely flagged", false), ("Missed", missed))
    }
