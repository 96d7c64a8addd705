"""How a run spends its time, decided from the shape of the data."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.configuration import UNTUNED
from ..model.fusion_score import ScoreNoisyOr
from .arguments import MultiInstanceTrainingArguments
from .epochs import EpochBags
from .top_instances import labelled_places

DEFAULT_STEPS = 500
MOST_DEFAULT_EPOCHS = 10
LONG_BAG = 10  # the mean size above which bags are cut down
DEFAULT_TOP_INSTANCES = 4
TIMED_TEXTS = 32
BASE_WIDTH = 768


@dataclass
class Plan:
    epoch_bags: EpochBags
    costs: list[int]  # of each bag; characters stand in for tokens
    validation_cost: int
    top_instances: int  # 0 trains on whole bags
    fits_head_first: bool
    validates_once: bool

    @classmethod
    def of(cls, bags: Any, validation: Any, model: Any, args: MultiInstanceTrainingArguments) -> "Plan":
        if not len(bags):
            raise InputError("There are no training bags. Give some.")
        labels, sizes, costs = zip(*((b.get("label"), len(b["texts"]), _cost(b)) for b in bags), strict=True)
        pins = model.config.instance_loss_weight
        epoch_bags = EpochBags(
            labels,
            sizes,
            seed=args.seed if args.data_seed is None else args.data_seed,
            may_sample=args.sample_clear_bags and args.train_sampling_strategy == "random",
            pinned=[number for number, bag in enumerate(bags if pins else []) if labelled_places(bag)],
        )
        top = _top_instances(epoch_bags, model, args)
        capped = [cost * min(top or size, size) // size for cost, size in zip(costs, sizes, strict=True)]
        validation_cost = sum(map(_cost, validation))
        epoch_cost = sum(capped[index] for index in epoch_bags.of_epoch(0))
        return cls(
            epoch_bags,
            capped,
            validation_cost,
            top,
            fits_head_first=bool(top) and _head_can_be_fitted(model),
            validates_once=bool(top) and args.may_validate_once and validation_cost > epoch_cost,
        )

    def default_epochs(self, step_size: int) -> int:
        return min(
            math.ceil(DEFAULT_STEPS / math.ceil(len(self.epoch_bags) / step_size)), MOST_DEFAULT_EPOCHS
        )

    def balanced_weight(self, bags: Any, model: Any) -> float:
        """Clear over offensive, among the labels that an epoch's loss sees."""
        epoch = [bags[index] for index in self.epoch_bags.of_epoch(0).tolist()]
        labels = [bag["label"] for bag in epoch]
        if model.head.needs_instance_labels:
            labels = [label for bag in epoch for label in bag.get("instance_labels") or []]
        return max(labels.count(0), 1) / max(labels.count(1), 1)

    def notes(self) -> list[str]:
        steps = {
            "Each epoch takes a fresh sample of the many clear conversations.": self.epoch_bags.sampled,
            "The head is first fitted on the frozen encoder.": self.fits_head_first,
            f"It trains on each conversation's top {self.top_instances} messages.": self.top_instances,
            "It validates after the last epoch only.": self.validates_once,
        }
        return [step for step, taken in steps.items() if taken]

    def expected_seconds(self, bags: Any, model: Any, epochs: float) -> float:
        """From the time to score a few texts. Training on a text costs about four times that."""
        indices = self.epoch_bags.of_epoch(0).tolist()
        timed = [bags[index]["texts"][-1][:2000] for index in indices[:TIMED_TEXTS]]
        model.predict([timed[:1]])  # the first call is slow
        start = time.perf_counter()
        model.predict([timed])
        per_character = (time.perf_counter() - start) / max(sum(map(len, set(timed))), 1)

        each_epoch = 4 * sum(self.costs[index] for index in indices)
        if self.top_instances:
            each_epoch += sum(map(len, {text for index in indices for text in bags[index]["texts"]}))
        validations = 1 if self.validates_once else epochs
        return per_character * (epochs * each_epoch + validations * self.validation_cost)


def default_learning_rate(model: Any, plan: Plan | None) -> float:
    if model.encoder is None:
        return 0.05  # one new layer needs far larger steps than fine-tuning
    # The usual rate for base-size encoders. It suits a fitted head too, whose weights magnify each step.
    is_wide = model.encoder.config.hidden_size >= BASE_WIDTH
    return 2e-5 if is_wide or (plan and plan.fits_head_first) else 5e-5


def _cost(bag: dict[str, Any]) -> int:
    return sum(map(len, bag["texts"]))


def _top_instances(epoch_bags: EpochBags, model: Any, args: MultiInstanceTrainingArguments) -> int:
    top, reads_instance_labels = args.top_instances, args.trains_on_instance_labels(model.head)
    if top is None:
        long = np.mean(epoch_bags.sizes[epoch_bags.of_epoch(0)]) > LONG_BAG
        suits = isinstance(model.head, ScoreNoisyOr) and not reads_instance_labels
        return DEFAULT_TOP_INSTANCES if long and suits else 0
    if top < 0 or (top and reads_instance_labels):
        raise InputError("--top_instances is 0 or more, and 0 when training on message labels.")
    return top


def _head_can_be_fitted(model: Any) -> bool:
    is_new = model.config.threshold_source == UNTUNED
    return is_new and isinstance(model.head, ScoreNoisyOr) and not model.config.corpus_features
