"""Our metrics as an `evaluate.Metric`. `evaluate.load` takes this file's path, and needs no network."""

from typing import Any

import datasets
import evaluate

# Absolute, because `evaluate.load` runs a copy of this file.
from modeling_mil.evaluation.metrics import Outcomes, compute_metrics

DESCRIPTION = "Macro F1, accuracy and ranking metrics for bags and instances, and their disagreement."
INPUTS = """
Args:
    predictions: Prediction records, as `model.predict` gives them.
    references: Bag records, with `label` and perhaps `instance_labels`.
"""


class MultiInstanceMetric(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        scored = {"score": datasets.Value("float64"), "flagged": datasets.Value("bool")}
        label = datasets.Value("int64")
        features = {
            "predictions": scored | {"instances": [scored]},
            "references": {"label": label, "instance_labels": [label]},
        }
        return evaluate.MetricInfo(DESCRIPTION, "", datasets.Features(features), INPUTS)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **kwargs: Any) -> None:
        """Add some bags' predictions and labels.

        Records may have any other keys.
        """
        super().add_batch(
            predictions=[
                _scored(p) | {"instances": [_scored(i) for i in p["instances"]]} for p in predictions
            ],
            references=[_labels(bag) for bag in references],
        )

    def add(self, *, prediction: Any = None, reference: Any = None, **kwargs: Any) -> None:
        """Add one bag."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        return compute_metrics(Outcomes.of(zip(predictions, references, strict=True)))


def _scored(record: Any) -> dict[str, Any]:
    return {"score": record["score"], "flagged": record["flagged"]}


def _labels(bag: Any) -> dict[str, Any]:
    return {"label": bag.get("label"), "instance_labels": bag.get("instance_labels") or []}
