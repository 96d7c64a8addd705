"""Trainer's padded predictions to thresholds and metrics."""

from typing import Any

import numpy as np
from scipy.special import expit
from transformers import EvalPrediction

from ..evaluation.metric import MultiInstanceMetric
from ..evaluation.metrics import Outcomes
from ..evaluation.thresholds import Goal, choose_thresholds
from ..model.bag_layout import IGNORE
from ..model.configuration import MultiInstanceConfig
from ..model.flags import flag


class Validation:
    """The logits and labels of one pass over some bags."""

    def __init__(self, prediction: EvalPrediction, use_instance_labels: bool) -> None:
        self.logits, instance_logits = (logits[..., 0].astype(float) for logits in prediction.predictions)
        self.labels, instance_labels = prediction.label_ids
        self.instance_scores = [expit(logits[logits != IGNORE]).tolist() for logits in instance_logits]
        self.references = [
            {
                "label": int(label),
                "instance_labels": own[: len(scores)].tolist() if use_instance_labels else None,
            }
            for label, own, scores in zip(self.labels, instance_labels, self.instance_scores, strict=True)
        ]

    def tune(self, config: MultiInstanceConfig, goal: Goal) -> None:
        """Put the best thresholds into the config."""
        outcomes = Outcomes.of(zip(self._predictions(config), self.references, strict=True))
        config.update(choose_thresholds(outcomes, config.consistent_flags, goal)._asdict())

    def metrics(self, config: MultiInstanceConfig) -> dict[str, float]:
        metric = MultiInstanceMetric(keep_in_memory=True)
        metrics = metric.compute(predictions=self._predictions(config), references=self.references)
        # The bag scores' cross-entropy means the same for every head, and counts each bag once.
        return metrics | {"loss": float(np.mean(np.logaddexp(0, self.logits) - self.labels * self.logits))}

    def _predictions(self, config: MultiInstanceConfig) -> list[dict[str, Any]]:
        predictions = []
        for score, scores in zip(expit(self.logits).tolist(), self.instance_scores, strict=True):
            flagged, flags = flag(config, score, scores)
            instances = [{"score": s, "flagged": f} for s, f in zip(scores, flags, strict=True)]
            predictions.append({"score": score, "flagged": flagged, "instances": instances})
        return predictions
