"""Choosing thresholds on validation bags."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .metrics import Outcomes


class Thresholds(NamedTuple):
    """A model's two thresholds, and how they were chosen."""

    bag_threshold: float
    instance_threshold: float
    threshold_source: str


@dataclass(frozen=True)
class Goal:
    """The best macro F1, unless a precision or a recall is asked for."""

    precision: float | None = None
    recall: float | None = None

    def __str__(self) -> str:
        if self.precision is not None:
            return f"the most recall at a precision of {self.precision}"
        if self.recall is not None:
            return f"the most precision at a recall of {self.recall}"
        return "the best macro F1"


BEST_F1 = Goal()


def asked_goal(precision: float | None, recall: float | None) -> Goal | None:
    """Check a command's --precision and --recall. Gives None if neither was asked for."""
    if precision is not None and recall is not None:
        raise InputError("Give either --precision or --recall, not both.")
    for flag, value in (("--precision", precision), ("--recall", recall)):
        if value is not None and not 0 < value <= 1:
            raise InputError(f"{flag} is above 0 and up to 1, not {value:g}. For 80%, write 0.8.")
    return None if precision is None and recall is None else Goal(precision, recall)


def weighted_threshold(
    scores: NDArray[Any], abuse: NDArray[Any], weights: NDArray[Any], goal: Goal, fewest_flags: int = 1
) -> float | None:
    """Give the score from which to flag a weighted sample, or None if no threshold meets the goal.

    That is the lowest one for a precision, the highest for a recall, and else the one with the best F1 of the
    offensive class. `abuse` may hold chances in the place of labels.
    """
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # the last message at each distinct score
    ends = ends[ends + 1 >= fewest_flags]
    found = (weights * abuse)[order].cumsum()[ends]
    flagged = weights[order].cumsum()[ends]
    total = weights @ abuse
    if not (len(ends) and total):
        return None
    if goal.precision is not None:
        reached = ends[found >= (goal.precision - 1e-9) * flagged][-1:]
    elif goal.recall is not None:
        reached = ends[found >= (goal.recall - 1e-9) * total][:1]
    else:
        reached = ends[[np.argmax(found / (flagged + total))]]
    return float(scores[order[reached[0]]]) if len(reached) else None


def choose_thresholds(outcomes: Outcomes, consistent_flags: bool, goal: Goal = BEST_F1) -> Thresholds:
    """Choose the thresholds of bags and of instances that best meet the goal.

    Without instance labels of both classes, a bag's label stands in for its top instance's.
    """
    top = outcomes.top_instance_scores()
    labels = outcomes.bags.labels
    instances = outcomes.instances.labelled()
    instance_threshold = best_threshold(top, labels, goal)
    basis = "bag labels, by each bag's top instance"
    if len(set(instances.labels)) == 2:
        by_instances = best_threshold(instances.scores, instances.labels, goal)
        # Under consistent flags, the instance threshold also caps the recall of bags.
        if not (consistent_flags and goal.recall and by_instances > instance_threshold):
            instance_threshold = by_instances
            basis = "instance labels"
    eligible = top >= instance_threshold if consistent_flags else None
    return Thresholds(
        best_threshold(outcomes.bags.scores, labels, goal, eligible),
        instance_threshold,
        f"{goal} on validation; the instance threshold from {basis}",
    )


def best_threshold(
    scores: NDArray[Any], labels: NDArray[Any], goal: Goal = BEST_F1, eligible: NDArray[Any] | None = None
) -> float:
    """Find the best cut, halfway between two scores. What is not `eligible` is never flagged.

    A precision that no cut reaches gives the most precise cut.
    """
    positives = labels.sum()
    negatives = (1 - labels).sum()
    if eligible is not None:
        scores = scores[eligible]
        labels = labels[eligible]
    if not len(scores):
        return 0.5
    order = np.argsort(-scores)
    scores = np.append(scores[order], 0.0)
    labels = labels[order]
    cuts = np.append(np.flatnonzero(np.diff(scores[:-1])), len(labels) - 1)  # the last one flagged
    hits = labels.cumsum()[cuts]
    precision = hits / (cuts + 1)
    recall = hits / max(positives, 1)
    if goal.precision is not None:
        merit = np.where(precision >= goal.precision, 1 + recall, precision)
    elif goal.recall is not None:
        merit = np.where(recall >= goal.recall, 1 + precision, recall)
    else:
        merit = macro_f1_of_counts(hits, cuts + 1 - hits, positives, negatives)
    last = cuts[merit.argmax()]
    halfway = (scores[last] + scores[last + 1]) / 2
    return float(halfway if halfway > scores[last + 1] else scores[last])


def macro_f1_of_counts(hits: Any, false_flags: Any, positives: Any, negatives: Any) -> NDArray[np.float64]:
    """Give the macro F1 from the counts of a confusion matrix."""
    errors = false_flags + positives - hits
    clears = negatives - false_flags
    return hits / np.maximum(2 * hits + errors, 1e-12) + clears / np.maximum(2 * clears + errors, 1e-12)
