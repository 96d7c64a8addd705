"""Trainer's padded predictions to thresholds and metrics."""

from typing import Any

import numpy as np
from scipy.special import expit
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..evaluation.metric import MultiInstanceMetric
from ..evaluation.metrics import Outcomes
from ..evaluation.thresholds import Goal, Thresholds, choose_thresholds
from ..model.bag_layout import IGNORE
from ..model.configuration import MultiInstanceConfig
from ..model.flags import flag


class ValidateOnce(TrainerCallback):
    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        control.should_evaluate &= state.global_step >= state.max_steps


class Validation:
    """The logits and labels of one pass over some bags."""

    def __init__(self, prediction: Any, use_instance_labels: bool, clear_repeats: int = 1) -> None:
        """`prediction` is Trainer's. Each clear bag counts `clear_repeats` times."""
        rows = np.arange(len(prediction.label_ids[0])).repeat(
            np.where(prediction.label_ids[0], 1, clear_repeats)
        )
        self.logits, instance_logits = (
            logits[rows, ..., 0].astype(float) for logits in prediction.predictions
        )
        self.labels, instance_labels = (labels[rows] for labels in prediction.label_ids)
        self.instance_scores = [expit(logits[logits != IGNORE]).tolist() for logits in instance_logits]
        self.references = [
            {
                "label": int(label),
                "instance_labels": own[: len(scores)].tolist() if use_instance_labels else None,
            }
            for label, own, scores in zip(self.labels, instance_labels, self.instance_scores, strict=True)
        ]

    def thresholds(self, config: MultiInstanceConfig, goal: Goal) -> Thresholds:
        outcomes = Outcomes.of(zip(self._predictions(config), self.references, strict=True))
        return choose_thresholds(outcomes, config.consistent_flags, goal)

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
