"""What a recipe needs to know of the data."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import xxhash
from transformers import trainer_utils

from ..errors import InputError
from ..records import Bag
from .sampler import EpochBags, thin_validation


@dataclass(frozen=True)
class DataShape:
    """The lists have an entry for each training bag, and are empty for a stream."""

    labels: Sequence[int]
    sizes: Sequence[int]
    costs: Sequence[int]  # characters stand in for tokens
    instance_counts: Sequence[tuple[int, int]]  # of clear and of offensive labels
    validation_cost: int
    has_threshold_labels: bool  # message labels of both classes, where the thresholds are chosen
    digest: str

    @classmethod
    def of(cls, train: Any, validation: Any, thins_validation: bool) -> "DataShape":
        """Measure the training and validation bags.

        Each is a list of bags, a `Dataset`, a stream or None. `validation` may be a dict of those.
        """
        if has_length(train) and not len(train):
            raise InputError("There are no training bags. Give some.")
        bags: list[Bag] = list(train) if has_length(train) else []
        sets = validation.values() if isinstance(validation, dict) else [validation]
        held_out: list[Bag] = [bag for split in sets if has_length(split) for bag in split]
        digest = xxhash.xxh3_64()
        for bag in bags + held_out:
            digest.update(
                json.dumps(
                    [list(bag["texts"]), bag.get("label"), bag.get("instance_labels")], default=str
                ).encode()
            )
        labels: list[Any] = [bag.get("label") for bag in held_out]
        scored = [held_out[index] for index in thin_validation(labels)[0]] if thins_validation else held_out
        return cls(
            labels=[bag.get("label") or 0 for bag in bags],
            sizes=[len(bag["texts"]) for bag in bags],
            costs=[_cost(bag) for bag in bags],
            instance_counts=[(_known(bag).count(0), _known(bag).count(1)) for bag in bags],
            validation_cost=sum(map(_cost, scored)),
            has_threshold_labels=has_instance_labels(held_out or bags),
            digest=digest.hexdigest(),
        )

    def epoch_bags(self, seed: int, may_sample: bool, pins_labelled: bool) -> EpochBags:
        """Give the way that each epoch chooses its bags."""
        pinned = [
            number for number, counts in enumerate(self.instance_counts) if pins_labelled and any(counts)
        ]
        return EpochBags(self.labels, self.sizes, seed, may_sample, pinned)

    def costs_of_top(self, top_instances: int) -> list[int]:
        """Give each bag's cost once it is cut down to its top instances. 0 leaves it whole."""
        pairs = zip(self.costs, self.sizes, strict=True)
        return [cost * min(top_instances or size, size) // max(size, 1) for cost, size in pairs]


def has_length(bags: Any) -> bool:
    """Say whether the bags can be counted, as a stream can't."""
    return trainer_utils.has_length(bags)


def has_instance_labels(bags: Iterable[Bag]) -> bool:
    """Say whether the bags have message labels of both classes, as a loss or a threshold needs."""
    return {0, 1} <= {label for bag in bags for label in _known(bag)}


def _known(bag: Bag) -> list[int | None]:
    return list(bag.get("instance_labels") or [])


def _cost(bag: Bag) -> int:
    return sum(map(len, bag["texts"]))
