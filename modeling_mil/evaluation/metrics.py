"""The metrics of Liu et al. 2022, §5.3, and those that a moderation queue needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score

UNKNOWN = -1
QUEUE_LENGTHS = (10, 100)


@dataclass
class Level:
    """The scores, flags and labels of all bags, or of all instances."""

    scores: NDArray[np.float64]
    flags: NDArray[np.bool_]
    labels: NDArray[np.int64]

    def labelled(self) -> "Level":
        """Give the part whose labels are known."""
        known = self.labels != UNKNOWN
        return Level(self.scores[known], self.flags[known], self.labels[known])


@dataclass
class Outcomes:
    """Predictions beside their labels. Instances lie bag after bag, from `starts`."""

    bags: Level
    instances: Level
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, pairs: Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> "Outcomes":
        """Gather `(prediction record, bag record)` pairs into arrays."""
        bags = []
        starts = []
        instances: list[tuple[float, bool, int]] = []
        for prediction, bag in pairs:
            starts.append(len(instances))
            bags.append(_row(prediction, bag.get("label")))
            labels = bag.get("instance_labels") or [None] * len(prediction["instances"])
            instances += [_row(*pair) for pair in zip(prediction["instances"], labels, strict=True)]
        return cls(_level(bags), _level(instances), np.array(starts))

    def top_instance_scores(self) -> NDArray[np.float64]:
        """Give each bag's highest instance score."""
        return np.maximum.reduceat(self.instances.scores, self.starts)

    def disagreements(self) -> NDArray[np.bool_]:
        """Mark the bags that are flagged with no flagged instance, or clear with one."""
        return np.logical_or.reduceat(self.instances.flags, self.starts) != self.bags.flags


def compute_metrics(outcomes: Outcomes) -> dict[str, float]:
    """Compute every metric that the labels allow. F1 is macro, and unknown labels are left out."""
    return {
        **_level_metrics("bag", outcomes.bags.labelled()),
        **_level_metrics("instance", outcomes.instances.labelled()),
        **_top_is_witness(outcomes),
        "disagreement": float(outcomes.disagreements().mean()),
    }


def macro_f1(labels: NDArray[Any], flags: NDArray[Any]) -> float:
    """Give the mean of the two classes' F1."""
    return float(f1_score(labels, flags.astype(int), average="macro", zero_division=0))


def _level_metrics(name: str, level: Level) -> dict[str, float]:
    if not len(level.labels):
        return {}
    metrics = {
        "f1": macro_f1(level.labels, level.flags),
        "accuracy": np.mean(level.labels == level.flags),
        "precision": precision_score(level.labels, level.flags, zero_division=0),
    }
    if level.labels.any():
        metrics["recall"] = recall_score(level.labels, level.flags)
        metrics["average_precision"] = average_precision_score(level.labels, level.scores)
    ranked = level.labels[np.argsort(-level.scores, kind="stable")]
    metrics |= {f"precision_at_{k}": ranked[:k].mean() for k in QUEUE_LENGTHS if k <= len(ranked)}
    return {f"{name}_{key}": float(value) for key, value in metrics.items()}


def _top_is_witness(outcomes: Outcomes) -> dict[str, float]:
    scores = np.split(outcomes.instances.scores, outcomes.starts[1:])
    labels = np.split(outcomes.instances.labels, outcomes.starts[1:])
    tops = [labels[bag][scores[bag].argmax()] for bag in np.flatnonzero(outcomes.bags.labels == 1)]
    known = [label for label in tops if label != UNKNOWN]
    return {"top_instance_is_witness": float(np.mean(known))} if known else {}


def _row(prediction: Mapping[str, Any], label: int | None) -> tuple[float, bool, int]:
    return prediction["score"], prediction["flagged"], UNKNOWN if label is None or label < 0 else label


def _level(rows: list[tuple[float, bool, int]]) -> Level:
    scores, flags, labels = zip(*rows, strict=True)
    return Level(np.array(scores, float), np.array(flags, bool), np.array(labels, np.int64))
