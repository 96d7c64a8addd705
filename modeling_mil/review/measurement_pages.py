"""The pages of an audit and of an evaluation. They need scikit-learn, which the review page does not."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sklearn.metrics import precision_recall_curve

from ..audit.summary import in_words
from ..evaluation.metrics import Level, Outcomes, compute_metrics
from ..model.prediction import Prediction
from .pages import CHARTS, page_html

WORST = 10
F1_NAMES = {"bag": "The F1 on conversations", "instance": "The F1 on messages"}
MEANINGS = {
    "f1": "right flags and misses, in one figure (macro F1)",
    "accuracy": "the share that is judged rightly",
    "precision": "the share of flags that are right (precision)",
    "recall": "the share of abuse that is flagged (recall)",
    "average_precision": "how well abuse is ranked first (average precision)",
    "precision_at_10": "the abusive share of the top 10",
    "precision_at_100": "the abusive share of the top 100",
    "top_instance_is_witness": "How often an abusive conversation's highest message is itself abusive",
    "disagreement": "How often a conversation's flag disagrees with its messages' flags",
}


def write_audit(report: Mapping[str, Any], path: Path) -> None:
    """Write an audit's page."""
    path.write_bytes(page_html("audit.html", [*CHARTS, "audit.js"], report=report, lines=in_words(report)))


def write_evaluation(
    path: Path,
    outcomes: dict[str, Outcomes],
    predictions: list[Prediction],
    verdicts: list[str],
    names: dict[str, str],
) -> None:
    """Write an evaluation's page.

    `outcomes` holds those of the `model`, whose `predictions` these are, and perhaps a `baseline`'s.
    """
    levels = {
        "Conversations": {name: outcome.bags.labelled() for name, outcome in outcomes.items()},
        "Messages": {name: outcome.instances.labelled() for name, outcome in outcomes.items()},
    }
    curves = {
        title: {name: _points(level) for name, level in by_model.items()}
        for title, by_model in levels.items()
        if by_model["model"].labels.any()
    }
    tops = [(bag["id"], max(bag["instances"], key=lambda i: i["score"])["text"]) for bag in predictions]
    messages = [(bag["id"], instance["text"]) for bag in predictions for instance in bag["instances"]]
    mistakes = _mistakes("conversations", outcomes["model"].bags, tops)
    if "Messages" in curves:
        mistakes |= _mistakes("messages", outcomes["model"].instances, messages)
    metrics = {name: compute_metrics(outcome) for name, outcome in outcomes.items()}
    path.write_bytes(
        page_html(
            "evaluation.html",
            [*CHARTS, "evaluation.js"],
            names=names,
            verdicts=[
                re.sub(r"\b(bag|instance)_f1\b", lambda found: F1_NAMES[found[1]], line) for line in verdicts
            ],
            curves=curves,
            metrics=metrics,
            mistakes=mistakes,
            in_words=metric_in_words,
            counts={
                "bags": len(levels["Conversations"]["model"].labels),
                "instances": len(levels["Messages"]["model"].labels),
            },
        )
    )


def metric_in_words(name: str) -> str:
    """Say what a metric's name means."""
    level, _, rest = name.partition("_")
    noun = {"bag": "Conversations", "instance": "Messages"}.get(level)
    return f"{noun}: {MEANINGS.get(rest, rest)}" if noun else MEANINGS.get(name, name)


def _points(level: Level) -> list[tuple[float, float]]:
    precision, recall, _ = precision_recall_curve(level.labels, level.scores)
    return [*dict.fromkeys(zip(recall.round(3).tolist(), precision.round(3).tolist(), strict=True))]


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
