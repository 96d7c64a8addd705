"""`Trainer` for bags."""

import math
from pathlib import Path
from typing import Any

from torch.utils.data import Sampler
from transformers import EvalPrediction
from transformers.trainer_utils import has_length

from ..errors import InputError
from ..evaluation.thresholds import Goal, Thresholds
from ..model.modeling import BertForMultiInstanceClassification
from ..notes import note
from .arguments import MultiInstanceTrainingArguments
from .checkpoints import SaveWithinEpochs, check_same_model, checkpoint_to_resume
from .collator import MultiInstanceCollator
from .epochs import thin_validation
from .head_fitting import fit_head
from .plan import Plan, default_learning_rate
from .sampler import BalancedSampler
from .saving import SavingTrainer
from .top_instances import TopInstances
from .validation import ValidateOnce, Validation


class MultiInstanceTrainer(SavingTrainer):
    """Trains on bag records, and leaves the model with thresholds chosen on `eval_dataset`.

    It takes `Trainer`'s arguments, and `dataset_name` for the model's card. With `has_decisions`, the
    training bags' instance labels are moderators' decisions, and add a loss under any `instance_labels`.
    """

    train_dataset: Any
    eval_dataset: Any

    def __init__(
        self,
        model: BertForMultiInstanceClassification,
        args: MultiInstanceTrainingArguments,
        *,
        dataset_name: str | None = None,
        has_decisions: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(args, MultiInstanceTrainingArguments):
            raise InputError(
                "Give args=MultiInstanceTrainingArguments(...). It takes TrainingArguments' settings."
            )
        model.processor = kwargs.pop("processing_class", None) or model.processor
        if model.processor is None:
            raise InputError(
                "The model has no tokenizer files. Restore them, or give "
                "processing_class=MultiInstanceProcessor(...)."
            )
        _apply_instance_label_rule(model, "train" if has_decisions else args.instance_labels)
        kwargs.setdefault("data_collator", MultiInstanceCollator(model.processor))
        kwargs.setdefault("compute_metrics", self._metrics)
        self.dataset_name = dataset_name
        self.results = {}
        self._tuning = False
        self._tuned: dict[int, tuple[Thresholds, dict[str, float]]] = {}  # by step
        super().__init__(model, args, **kwargs)
        self.add_callback(SaveWithinEpochs())
        bags: Any = self.eval_dataset
        self._validation_bags, self._clear_repeats = bags, 1
        is_one_set = has_length(bags) and not isinstance(bags, dict)
        if args.sample_clear_bags and is_one_set:
            kept, self._clear_repeats = thin_validation([bag["label"] for bag in bags])
            self._validation_bags = [bags[index] for index in kept]
        self.plan = None
        if has_length(self.train_dataset):
            self.plan = Plan.of(self.train_dataset, self._validation_bags if is_one_set else [], model, args)
        if args.positive_weight == "balanced":
            if self.plan is None:
                raise InputError("A stream's class shares are unknown. Give --positive_weight a number.")
            model.config.positive_weight = self.plan.balanced_weight(self.train_dataset, model)
        elif args.positive_weight is not None:
            model.config.positive_weight = float(args.positive_weight)
        if args.learning_rate < 0:
            args.learning_rate = default_learning_rate(model, self.plan)
        if args.num_train_epochs < 0:
            args.num_train_epochs = self.plan.default_epochs(self._step_size()) if self.plan else 1
        if self.plan and self.plan.top_instances:
            self.train_dataset = TopInstances(
                self.train_dataset, self.plan.top_instances, self.plan.epoch_bags
            )
            self.add_callback(self.train_dataset)
        if self.plan and self.plan.validates_once:
            self.add_callback(ValidateOnce())

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        checkpoint = None
        if resume_from_checkpoint:
            checkpoint = str(checkpoint_to_resume(resume_from_checkpoint, Path(self.args.output_dir)))
            check_same_model(Path(checkpoint), self.model.config)
        elif self.plan:
            self._start(self.plan)
        self._tuning, self._tuned = True, {}
        try:
            output = super().train(checkpoint, *args, **kwargs)
            if self.eval_dataset is not None:
                self._keep_thresholds()
        finally:
            self._tuning = False
        return output

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        thinned = self._tuning and eval_dataset is None
        return super().evaluate(self._validation_bags if thinned else eval_dataset, *args, **kwargs)

    def _start(self, plan: Plan) -> None:
        args, bags = self.args, self.train_dataset
        epochs = args.num_train_epochs
        if args.max_steps > 0:
            epochs = args.max_steps * self._step_size() / len(plan.epoch_bags)
        seconds = plan.expected_seconds(bags, self.model, epochs) / args.world_size
        forecast = f"Epochs: {epochs:.3g}. Expected time: roughly {math.ceil(seconds / 60)} min."
        note(" ".join([*plan.notes(), forecast]))
        if plan.fits_head_first:
            first_epoch = [bags[index] for index in plan.epoch_bags.of_epoch(0).tolist()]
            logits = fit_head(self.model, first_epoch, bf16=args.mixed_precision == "bf16")
            if plan.top_instances:
                bags.known_logits = logits

    def _keep_thresholds(self) -> None:
        """The best epoch's weights may be back, and the thresholds must be their own."""
        went_back = self.args.load_best_model_at_end and self.state.best_model_checkpoint
        step = self.state.best_global_step if went_back else self.state.global_step
        if step not in self._tuned:
            self.evaluate()
            step = self.state.global_step
        thresholds, self.results["validation"] = self._tuned[step]
        self.model.config.update(thresholds._asdict())

    def _metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        """Only validation during training moves the thresholds. Afterwards they are only applied."""
        config, args = self.model.config, self.args
        if not self._tuning:
            return Validation(prediction, use_instance_labels=True).metrics(config)
        validation = Validation(prediction, args.instance_labels != "none", self._clear_repeats)
        thresholds = validation.thresholds(config, Goal(args.target_precision, args.target_recall))
        config.update(thresholds._asdict())
        metrics = validation.metrics(config)
        self._tuned[self.state.global_step] = thresholds, metrics.copy()
        return metrics

    def _step_size(self) -> int:
        return self._train_batch_size * self.args.world_size * self.args.gradient_accumulation_steps

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        if self.plan is None or self.args.train_sampling_strategy == "sequential":
            return super()._get_train_sampler(train_dataset)
        return BalancedSampler(
            self.plan.epoch_bags,
            self.plan.costs,
            self._train_batch_size,
            self._step_size() // self._train_batch_size,
            epoch=lambda: int(self.state.epoch or 0),
            drop_last=self.args.dataloader_drop_last,
        )


def _apply_instance_label_rule(model: BertForMultiInstanceClassification, use: str) -> None:
    if model.head.needs_instance_labels and use == "none":
        raise InputError(
            f"The fusion {model.config.fusion!r} trains on message labels, which --instance_labels none "
            "forbids. Choose another fusion."
        )
    model.config.instance_loss_weight = (model.config.instance_loss_weight or 1.0) if use == "train" else 0.0
    model.config.has_seen_instance_labels |= use == "train" or model.head.needs_instance_labels
