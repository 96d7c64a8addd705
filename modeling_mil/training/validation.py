"""Trainer's padded logits to thresholds and metrics, by the records that `predict` gives."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..evaluation.metric import MultiInstanceMetric
from ..evaluation.metrics import Outcomes
from ..evaluation.thresholds import Goal, Thresholds, choose_thresholds
from ..model.prediction import BagScores, Prediction, TextScores
from ..model.scoring import prediction_records, probabilities
from ..model.settings import Settings
from ..records import Bag


class Validation:
    """The logits and labels of one pass over some bags."""

    def __init__(
        self, prediction: Any, bags: Iterable[Bag], use_instance_labels: bool, clear_repeats: int = 1
    ) -> None:
        """`prediction` is Trainer's, for `bags` in their order.

        Each clear bag counts `clear_repeats` times.
        """
        labels, instance_labels = prediction.label_ids
        logits, instance_logits = (padded[..., 0].astype(float) for padded in prediction.predictions[:2])
        rows = np.arange(len(labels)).repeat(np.where(labels, 1, clear_repeats))
        self.logits = logits[rows]
        self.labels = labels[rows]
        all_texts = [list(bag["texts"]) for bag in bags]
        self.texts = [all_texts[row] for row in rows]
        flat = np.concatenate([instance_logits[row, : len(all_texts[row])] for row in rows])
        self.scores = BagScores(probabilities(self.logits), TextScores(probabilities(flat)[:, None]))
        self.references = [
            {
                "label": int(labels[row]),
                "instance_labels": instance_labels[row, : len(all_texts[row])].tolist()
                if use_instance_labels
                else None,
            }
            for row in rows
        ]

    def thresholds(self, settings: Settings, goal: Goal) -> Thresholds:
        """Choose the thresholds that meet the goal on these scores."""
        outcomes = Outcomes.of(zip(self._predictions(settings), self.references, strict=True))
        return choose_thresholds(outcomes, settings.consistent_flags, goal)

    def metrics(self, settings: Settings) -> dict[str, float]:
        """Compute the metrics at the config's thresholds."""
        metric = MultiInstanceMetric(keep_in_memory=True)
        metrics = metric.compute(predictions=self._predictions(settings), references=self.references)
        # The bag scores' cross-entropy means the same for every head, and counts each bag once.
        return metrics | {"loss": float(np.mean(np.logaddexp(0, self.logits) - self.labels * self.logits))}

    def _predictions(self, settings: Settings) -> list[Prediction]:
        bags = [{"id": str(place), "texts": texts} for place, texts in enumerate(self.texts)]
        without_categories = replace(settings, category_thresholds={})
        return list(prediction_records(without_categories, bags, self.texts, self.scores))
