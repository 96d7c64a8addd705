"""`Trainer` for bags."""

import math
from pathlib import Path
from typing import Any

from torch.utils.data import Sampler
from transformers import EvalPrediction, Trainer
from transformers.trainer_utils import has_length

from ..errors import InputError
from ..evaluation.metrics import compute_metrics
from ..evaluation.thresholds import Goal, choose_thresholds
from ..model.modeling import BertForMultiInstanceClassification
from .arguments import MultiInstanceTrainingArguments
from .checkpoints import SaveWithinEpochs, checkpoint_to_resume
from .collator import MultiInstanceCollator
from .sampler import BalancedSampler
from .validation import bag_loss, outcomes_of

DEFAULT_STEPS = 500
MOST_DEFAULT_EPOCHS = 10


class MultiInstanceTrainer(Trainer):
    """Trains on bag records, and leaves the model with thresholds chosen on `eval_dataset`."""

    args: MultiInstanceTrainingArguments
    model: BertForMultiInstanceClassification

    def __init__(
        self, model: BertForMultiInstanceClassification, args: MultiInstanceTrainingArguments, **kwargs: Any
    ) -> None:
        kwargs.setdefault("data_collator", MultiInstanceCollator(model.processor))
        kwargs.setdefault("compute_metrics", self._metrics)
        self._tuning = False
        super().__init__(model, args, **kwargs)
        self.add_callback(SaveWithinEpochs())
        if args.num_train_epochs < 0:
            args.num_train_epochs = self._default_epochs()

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> Any:
        checkpoint = None
        if resume_from_checkpoint:
            checkpoint = str(checkpoint_to_resume(resume_from_checkpoint, Path(self.args.output_dir)))
        self._tuning = True
        try:
            output = super().train(checkpoint, **kwargs)
            if self.eval_dataset is not None:
                self.validation_metrics = self.evaluate()
        finally:
            self._tuning = False
        return output

    def _metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        config, args = self.model.config, self.args
        use_instance_labels = args.instance_labels != "none" or not self._tuning
        if self._tuning:
            outcomes = outcomes_of(prediction, config, use_instance_labels)
            goal = Goal(args.target_precision, args.target_recall)
            config.update(
                choose_thresholds(outcomes, use_instance_labels, config.consistent_flags, goal)._asdict()
            )
        return compute_metrics(outcomes_of(prediction, config, use_instance_labels)) | {
            "loss": bag_loss(prediction)
        }

    def _batches_per_step(self) -> int:
        return self.args.world_size * self.args.gradient_accumulation_steps

    def _default_epochs(self) -> int:
        if not has_length(self.train_dataset):
            return 1
        steps = math.ceil(len(self.train_dataset) / (self.args.train_batch_size * self._batches_per_step()))
        return min(math.ceil(DEFAULT_STEPS / steps), MOST_DEFAULT_EPOCHS)

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        bags = self.train_dataset if train_dataset is None else train_dataset
        return BalancedSampler(
            [sum(map(len, bag["texts"])) for bag in bags],
            self._train_batch_size,
            self._batches_per_step(),
            self.args.seed if self.args.data_seed is None else self.args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            drop_last=self.args.dataloader_drop_last,
        )
