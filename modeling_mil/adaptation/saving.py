"""A model and its corrections, as an ordinary checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..hub.loading import load_model
from ..hub.model_card import model_card
from ..model.configuration import MultiInstanceConfig
from ..model.correction import Array
from ..model.modeling import BertForMultiInstanceClassification


def save_adapted(
    name: str, changes: Mapping[str, Any], tensors: Mapping[str, Array], folder: Path, location: str
) -> None:
    """`changes` are to the config, and `tensors` are all but the encoder's."""
    old = load_model(name)
    with torch.random.fork_rng(devices=[]):
        model = BertForMultiInstanceClassification(
            MultiInstanceConfig(**old.config.to_dict() | dict(changes)), old.encoder
        )
    for key, tensor in model.head_tensors().items():
        tensor.copy_(torch.tensor(tensors[key]))
    model.processor = old.processor
    model.save_pretrained(folder)
    model_card(model.config.to_dict(), location).save(folder / "README.md")
