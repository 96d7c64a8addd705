"""How our Trainer validates: from its padded logits to thresholds and metrics."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from torch.utils.data import DataLoader
from transformers import EvalPrediction, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..evaluation.metric import MultiInstanceMetric
from ..evaluation.metrics import Outcomes
from ..evaluation.thresholds import Goal, Thresholds, choose_thresholds
from ..model.prediction import BagScores, Prediction, TextScores
from ..model.scoring import prediction_records, probabilities
from ..model.settings import Settings
from ..records import Bag
from .data_shape import has_length
from .sampler import thin_validation
from .saving import SavingTrainer


class Validation:
    """The logits and labels of one pass over some bags."""

    def __init__(
        self, prediction: Any, bags: Iterable[Bag], use_instance_labels: bool, clear_repeats: int = 1
    ) -> None:
        """Read the `EvalPrediction` that Trainer gave for `bags`.

        Where the clear bags are only a sample, each counts `clear_repeats` times.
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
        self.references = []
        for row, texts in zip(rows, self.texts, strict=True):
            of_messages = instance_labels[row, : len(texts)].tolist() if use_instance_labels else None
            self.references.append({"label": int(labels[row]), "instance_labels": of_messages})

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


class ValidateOnce(TrainerCallback):
    """Validates only after the last epoch."""

    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Skip the validation of every epoch but the last."""
        control.should_evaluate &= state.global_step >= state.max_steps


class ValidatingTrainer(SavingTrainer):
    """A Trainer that chooses the thresholds as it validates."""

    eval_dataset: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("compute_metrics", self._metrics)
        super().__init__(*args, **kwargs)
        self._tuning = False
        self._tuned: dict[int, tuple[Thresholds, dict[str, float]]] = {}  # by step
        bags = self.eval_dataset
        self._validation_bags = bags  # those that validation reads during training
        self._scored_bags = bags  # those of the latest pass, whose texts the metrics need
        self._clear_repeats = 1
        if self.args.sample_clear_bags and has_length(bags) and not isinstance(bags, dict):
            kept, self._clear_repeats = thin_validation([bag["label"] for bag in bags])
            self._validation_bags = [bags[index] for index in kept]

    @contextmanager
    def choosing_thresholds(self) -> Iterator[None]:
        """Let validations choose the thresholds, within the block.

        Only validation during training moves the thresholds. Afterwards they are only applied.
        """
        self._tuning = True
        self._tuned = {}
        try:
            yield
            if self.eval_dataset is not None:
                self._keep_thresholds()
        finally:
            self._tuning = False

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Measure the model on labelled bags."""
        thinned = self._tuning and eval_dataset is None
        return super().evaluate(self._validation_bags if thinned else eval_dataset, *args, **kwargs)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader[Any]:
        """Load the validation bags as test bags are loaded, so that none is dropped."""
        bags = self.eval_dataset[eval_dataset] if isinstance(eval_dataset, str) else eval_dataset
        return self.get_test_dataloader(self.eval_dataset if bags is None else bags)

    def get_test_dataloader(self, test_dataset: Any) -> DataLoader[Any]:
        """Load the test bags.

        Every bag is scored: `dataloader_drop_last` is for training.
        """
        self._scored_bags = test_dataset
        drops_last = self.args.dataloader_drop_last
        self.args.dataloader_drop_last = False
        try:
            return super().get_test_dataloader(test_dataset)
        finally:
            self.args.dataloader_drop_last = drops_last

    def _keep_thresholds(self) -> None:
        """Take the thresholds of the step whose weights the model ends with: the best one, or the last."""
        went_back = self.args.load_best_model_at_end and self.state.best_model_checkpoint
        step = self.state.best_global_step if went_back else self.state.global_step
        if step not in self._tuned:
            self.evaluate()
            step = self.state.global_step
        thresholds, self.results["validation"] = self._tuned[step]
        self.model.config.update(thresholds._asdict())

    def _metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        config = self.model.config
        args = self.args
        if not self._tuning:
            validation = Validation(prediction, self._scored_bags, use_instance_labels=True)
            return validation.metrics(config.settings())
        validation = Validation(
            prediction, self._scored_bags, args.instance_labels != "none", self._clear_repeats
        )
        thresholds = validation.thresholds(config.settings(), Goal(args.target_precision, args.target_recall))
        config.update(thresholds._asdict())
        metrics = validation.metrics(config.settings())
        self._tuned[self.state.global_step] = thresholds, metrics.copy()
        return metrics
