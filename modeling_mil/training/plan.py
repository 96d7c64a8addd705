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


@dataclass
class Plan:
    epoch_bags: EpochBags
    costs: list[int]  # of each bag; characters stand in for tokens
    top_instances: int  # 0 trains on whole bags
    fits_head_first: bool

    @classmethod
    def of(cls, bags: Any, model: Any, args: MultiInstanceTrainingArguments) -> "Plan":
        if not len(bags):
            raise InputError("There are no training bags. Give some.")
        rows = [(bag.get("label"), len(bag["texts"]), sum(map(len, bag["texts"]))) for bag in bags]
        labels, sizes, costs = zip(*rows, strict=True)
        shuffled = args.train_sampling_strategy == "random"
        seed = args.seed if args.data_seed is None else args.data_seed
        pinned = (
            [n for n, bag in enumerate(bags) if labelled_places(bag)]
            if model.config.instance_loss_weight
            else []
        )
        epoch_bags = EpochBags(labels, sizes, seed, args.sample_clear_bags and shuffled, pinned)

        reads_instance_labels = args.trains_on_instance_labels(model.head)
        noisy_or = isinstance(model.head, ScoreNoisyOr)
        top = args.top_instances
        if top is None:
            long = np.mean(epoch_bags.sizes[epoch_bags.of_epoch(0)]) > LONG_BAG
            top = DEFAULT_TOP_INSTANCES if long and noisy_or and not reads_instance_labels else 0
        if top < 0 or (top and reads_instance_labels):
            raise InputError("--top_instances is 0 or more, and 0 when training on message labels.")
        new_head = model.config.threshold_source == UNTUNED
        capped = [cost * min(top or size, size) // size for cost, size in zip(costs, sizes, strict=True)]
        return cls(
            epoch_bags,
            capped,
            top,
            fits_head_first=(bool(top) if args.fit_head is None else args.fit_head)
            and noisy_or
            and new_head
            and not model.config.corpus_features,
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
        }
        return [step for step, taken in steps.items() if taken]

    def expected_seconds(self, bags: Any, validation: Any, model: Any, epochs: float) -> float:
        """From the time to score a few texts. Training on a text costs about four times that."""
        indices = self.epoch_bags.of_epoch(0).tolist()
        timed = [bags[index]["texts"][-1][:2000] for index in indices[:TIMED_TEXTS]]
        model.predict([timed[:1]])  # the first call is slow
        start = time.perf_counter()
        model.predict([timed])
        per_character = (time.perf_counter() - start) / max(sum(map(len, set(timed))), 1)

        scored = sum(len(text) for bag in validation for text in bag["texts"])
        if self.top_instances:
            scored += sum(map(len, {text for index in indices for text in bags[index]["texts"]}))
        return per_character * epochs * (4 * sum(self.costs[index] for index in indices) + scored)
