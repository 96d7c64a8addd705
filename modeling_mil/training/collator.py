"""Bag records to a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import InputError
from ..model.bag_layout import IGNORE
from ..model.processing import MultiInstanceProcessor, pad_rows


@dataclass
class MultiInstanceCollator:
    """Adds `labels`, `[bags]`, and `instance_labels`, `[bags, instances]` with -100 for unknown."""

    processor: MultiInstanceProcessor

    def __call__(self, bags: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        batch = dict(self.processor(bags))
        if all(bag.get("label") is None for bag in bags):
            return batch
        for bag in bags:
            if bag.get("label") not in (0, 1):
                raise InputError(f"Bag {bag.get('id')!r} has the label {bag.get('label')!r}. Use 0 or 1.")
        batch["labels"] = torch.tensor([int(bag["label"]) for bag in bags])
        batch["instance_labels"] = pad_rows([_instance_labels(bag) for bag in bags], IGNORE)
        return batch


def _instance_labels(bag: Mapping[str, Any]) -> list[int]:
    labels = bag.get("instance_labels") or [None] * len(bag["texts"])
    if len(labels) != len(bag["texts"]):
        raise InputError(f"Bag {bag.get('id')!r} needs one instance label for each text, null if unknown.")
    return [IGNORE if label is None else int(label) for label in labels]
