import inspect

import evaluate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from modeling_mil import MultiInstanceMetric
from modeling_mil.evaluation.bootstrap import interval, resampled_metrics
from modeling_mil.evaluation.metrics import Outcomes, compute_metrics
from modeling_mil.evaluation.thresholds import Goal, best_threshold, choose_thresholds


def pair(score, label, scores, labels=None):
    instances = [{"text": "", "score": s, "flagged": s >= 0.5} for s in scores]
    return {"score": score, "flagged": score >= 0.5, "instances": instances}, {
        "label": label,
        "instance_labels": labels,
    }


PAIRS = [
    pair(0.9, 1, [0.8, 0.1], [1, 0]),
    pair(0.3, 1, [0.6, 0.2], [0, 1]),
    pair(0.2, 0, [0.1, 0.1], [0, None]),
    pair(0.1, 0, [0.05]),
]
BY_HAND = {
    "bag_f1": (2 / 3 + 4 / 5) / 2,
    "bag_accuracy": 3 / 4,
    "bag_precision": 1,
    "bag_recall": 1 / 2,
    "bag_average_precision": 1,
    "instance_f1": (1 / 2 + 2 / 3) / 2,
    "instance_accuracy": 3 / 5,
    "instance_precision": 1 / 2,
    "instance_recall": 1 / 2,
    "instance_average_precision": (1 + 2 / 3) / 2,
    "top_instance_is_witness": 1 / 2,
    "disagreement": 1 / 4,
}


def test_metrics_by_hand():
    assert compute_metrics(Outcomes.of(PAIRS)) == pytest.approx(BY_HAND)


def test_precision_at_k_takes_the_top_scores():
    pairs = [pair(rank / 20, int(rank >= 13), [0.1]) for rank in range(20)]
    assert compute_metrics(Outcomes.of(pairs))["bag_precision_at_10"] == 0.7


def test_the_evaluate_metric_loads_from_its_file_and_agrees():
    predictions, references = zip(*PAIRS, strict=True)
    loaded = evaluate.load(inspect.getfile(MultiInstanceMetric))
    assert loaded.compute(predictions=predictions, references=references) == pytest.approx(BY_HAND)
    metric = MultiInstanceMetric()
    for prediction, reference in PAIRS:
        metric.add(prediction=prediction, reference=reference)
    assert metric.compute() == pytest.approx(BY_HAND)


@given(st.lists(st.tuples(st.integers(1, 10), st.integers(0, 1)), max_size=12))
def test_no_other_threshold_has_a_better_f1(rows):
    scores, labels = np.array([*rows, (3, 0), (7, 1)]).T
    scores = scores / 10
    best = max(f1_score(labels, scores >= cut, average="macro") for cut in set(scores))
    assert f1_score(labels, scores >= best_threshold(scores, labels), average="macro") == pytest.approx(best)


@pytest.mark.parametrize(
    ("goal", "expected"), [(Goal(precision=1), 0.75), (Goal(precision=0.7), 0.55), (Goal(recall=1), 0.25)]
)
def test_targets_by_hand(goal, expected):
    scores = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2])
    labels = np.array([1, 1, 0, 1, 0, 0, 1, 0])
    assert best_threshold(scores, labels, goal) == pytest.approx(expected)


def test_without_instance_labels_the_top_instance_places_the_threshold():
    pairs = [pair(0.9, 1, [0.8, 0.1]), pair(0.7, 1, [0.6, 0.3]), pair(0.5, 0, [0.4, 0.2])]
    thresholds = choose_thresholds(Outcomes.of(pairs), consistent_flags=False)
    assert thresholds[:2] == pytest.approx((0.6, 0.5))
    assert "from bag labels" in thresholds.threshold_source


def test_instance_labels_place_it_when_there_are_some():
    pairs = [pair(0.9, 1, [0.8, 0.3], [1, 1]), pair(0.5, 0, [0.2], [0])]
    assert choose_thresholds(Outcomes.of(pairs), consistent_flags=True).instance_threshold == pytest.approx(
        0.25
    )


def test_the_bootstrap_is_paired_and_has_the_binomial_spread():
    def resamples(wrong):
        labels = [number % 2 for number in range(400)]
        scores = [abs(label - (number < wrong)) for number, label in enumerate(labels)]
        outcomes = Outcomes.of(pair(s, y, [s], [y]) for s, y in zip(scores, labels, strict=True))
        units = [[str(number)] for number in range(400)]
        return resampled_metrics([outcomes], [units], outcomes, units)

    good = resamples(80)
    worse = resamples(88)
    assert good["bag_f1"].mean() == pytest.approx(0.8, abs=0.005)
    assert good["instance_f1"].std() == pytest.approx((0.8 * 0.2 / 400) ** 0.5, rel=0.15)
    low, high = interval(good["bag_f1"], worse["bag_f1"])
    assert 0 < low < 0.02 < high < 0.04  # unpaired, a gap of 0.02 would drown
