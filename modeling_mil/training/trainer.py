"""`Trainer` for bags. It carries out a recipe, and decides nothing itself."""

import logging
import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from torch.utils.data import Sampler

from ..atomic import claimed
from ..errors import InputError
from ..model.fusion import build_head
from ..model.modeling import BertForMultiInstanceClassification
from ..records import Bag
from .arguments import MultiInstanceTrainingArguments
from .checkpoints import SaveWithinEpochs, check_resumable, checkpoint_to_resume
from .collator import MultiInstanceCollator
from .data_shape import DataShape
from .head_fitting import fit_head
from .recipe import Recipe, Start, choose_recipe
from .sampler import BalancedSampler
from .top_instances import TopInstances
from .validation import ValidateOnce, ValidatingTrainer

logger = logging.getLogger(__name__)
TIMED_TEXTS = 32


class MultiInstanceTrainer(ValidatingTrainer):
    """Trains on bag records, and leaves the model with thresholds chosen on `eval_dataset`.

    It takes `Trainer`'s arguments, and `dataset_name` for the model's card. With `has_decisions`, the
    training bags' instance labels are moderators' decisions, and add a loss under any `instance_labels`.
    """

    train_dataset: Any

    def __init__(
        self,
        model: BertForMultiInstanceClassification | None = None,
        args: MultiInstanceTrainingArguments | None = None,
        *,
        dataset_name: str | None = None,
        has_decisions: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(args, MultiInstanceTrainingArguments):
            raise InputError(
                "Give args=MultiInstanceTrainingArguments(...). It takes TrainingArguments' settings."
            )
        self._shape = DataShape.of(
            kwargs.get("train_dataset"), kwargs.get("eval_dataset"), args.sample_clear_bags
        )
        self.args = args
        self.dataset_name = dataset_name
        self.results = {}
        self._has_decisions = has_decisions
        self._processor = kwargs.pop("processing_class", None)
        self._starts_anew = False
        model_init: Any = kwargs.get("model_init")
        self.model_init = model_init
        if model is None and model_init is None:
            raise InputError("Give a model, or a model_init that makes one.")
        first = self.call_model_init() if model is None else self._prepared(model)
        recipe = self.recipe
        kwargs.setdefault("data_collator", MultiInstanceCollator(first.processor))
        super().__init__(model, args, **kwargs)
        self.add_callback(SaveWithinEpochs())
        if recipe.top_instances:
            self.train_dataset = TopInstances(
                self.train_dataset, recipe.top_instances, recipe.epoch_bags(self._shape)
            )
            self.add_callback(self.train_dataset)
        if recipe.validates_once:
            self.add_callback(ValidateOnce())

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        """Carry out the recipe, from the start or from a checkpoint."""
        folder = Path(self.args.output_dir)
        checkpoint = None
        with claimed(folder, in_place=True) if self.is_world_process_zero() else nullcontext():
            logger.info("%s", self.recipe)
            if resume_from_checkpoint:
                checkpoint = str(checkpoint_to_resume(resume_from_checkpoint, folder))
                check_resumable(Path(checkpoint), self.recipe)
            self._starts_anew = checkpoint is None
            if self.model_init is None:  # or else Trainer makes a new model, which is started then
                self._start(self.model)
            with self.choosing_thresholds():
                return super().train(checkpoint, *args, **kwargs)

    def call_model_init(self, trial: Any = None) -> Any:
        """Make a new model, as each trial of a hyperparameter search does."""
        model = self._prepared(super().call_model_init(trial))
        if self._starts_anew:
            self._start(model.to(self.args.device))
        return model

    def _prepared(self, model: Any) -> Any:
        """Choose the recipe for this model and the present arguments, and apply it."""
        base = model.get_base_model() if hasattr(model, "get_base_model") else model  # inside PEFT's wrapper
        base.processor = self._processor or base.processor
        if base.processor is None:
            raise InputError(
                "The model has no tokenizer files. Restore them, or give "
                "processing_class=MultiInstanceProcessor(...)."
            )
        self.recipe = choose_recipe(Start(base.config), self._shape, self.args, self._has_decisions)
        _apply(self.recipe, base, self.args)
        return model

    def _start(self, model: BertForMultiInstanceClassification) -> None:
        if self._starts_anew and self._shape.sizes:
            self._before_the_first_step(model)
        model.config.update({"is_trained": True, "prefers_onnx": False})

    def _before_the_first_step(self, model: BertForMultiInstanceClassification) -> None:
        bags = self.train_dataset
        seconds = expected_seconds(model, bags, self._shape, self.recipe) / self.args.world_size
        logger.info("Expected time: roughly %d min.", math.ceil(seconds / 60))
        if model.categories is not None:
            logger.warning(
                "no loss reaches the categories, so they may go wrong. Load with category_thresholds={}."
            )
        if self.recipe.fits_head_first and not model.config.is_trained:
            first_epoch = [bags[index] for index in self.recipe.epoch_bags(self._shape).of_epoch(0).tolist()]
            bags.known_logits = fit_head(model, first_epoch, bf16=self.args.mixed_precision == "bf16")

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        if not self._shape.sizes or self.args.train_sampling_strategy == "sequential":
            return super()._get_train_sampler(train_dataset)
        return BalancedSampler(
            self.recipe.epoch_bags(self._shape),
            self._shape.costs_of_top(self.recipe.top_instances),
            self._train_batch_size,
            self.args.world_size * self.args.gradient_accumulation_steps,
            epoch=lambda: int(self.state.epoch or 0),
            drop_last=self.args.dataloader_drop_last,
        )


def _apply(
    recipe: Recipe, model: BertForMultiInstanceClassification, args: MultiInstanceTrainingArguments
) -> None:
    """Settings only. The model keeps its shape, and its very parameters."""
    args.learning_rate = recipe.learning_rate
    args.num_train_epochs = recipe.epochs
    if recipe.top_instances:  # workers that live on would keep the first epoch's choice of messages
        args.dataloader_persistent_workers = False
    config = model.config
    config.instance_loss_weight = recipe.instance_loss_weight
    config.positive_weight = recipe.positive_weight
    config.has_seen_instance_labels |= bool(recipe.instance_loss_weight) or model.head.needs_instance_labels
    if recipe.fusion_settings != config.fusion_settings:
        config.fusion_settings = dict(recipe.fusion_settings)
        head = build_head(config.fusion, config.vector_width(), 1, config.fusion_settings)
        head.load_state_dict(model.head.state_dict(keep_vars=True), assign=True)
        model.head = head


def expected_seconds(
    model: BertForMultiInstanceClassification, bags: Sequence[Bag], shape: DataShape, recipe: Recipe
) -> float:
    """Estimate one process's seconds from the time to score a few texts.

    Training on a text costs about four times that.
    """
    indices = recipe.epoch_bags(shape).of_epoch(0).tolist()
    epochs = recipe.max_steps * recipe.bags_per_step / len(indices) if recipe.max_steps > 0 else recipe.epochs
    timed = [bags[index]["texts"][-1][:2000] for index in indices[:TIMED_TEXTS]]
    model.predict([timed[:1]])  # the first call is slow
    start = time.perf_counter()
    model.predict([timed])
    per_character = (time.perf_counter() - start) / max(sum(map(len, set(timed))), 1)

    costs = shape.costs_of_top(recipe.top_instances)
    each_epoch = 4 * sum(costs[index] for index in indices)
    if recipe.top_instances:
        each_epoch += sum(map(len, {text for index in indices for text in bags[index]["texts"]}))
    validations = 1 if recipe.validates_once else epochs
    return per_character * (epochs * each_epoch + validations * shape.validation_cost)
