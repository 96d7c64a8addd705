"""Saving an adapted model as an ordinary checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..hub.loading import load_model
from ..hub.model_card import model_card
from ..model.configuration import MultiInstanceConfig
from ..model.linear import LinearHead
from ..model.modeling import BertForMultiInstanceClassification


def save_adapted(
    base: Path, head: LinearHead, extra_config: Mapping[str, Any], folder: Path, location: str
) -> None:
    """Write a checkpoint with the encoder of `base` and the new `head` into `folder`.

    `location` is the name by which the model's card tells readers to load it.
    """
    base_model = load_model(str(base))
    # The config gives the sizes of the head's tensors. Its key `lessons` counts the corrections so far.
    changes: dict[str, Any] = {
        "category_thresholds": head.settings.category_thresholds,
        "grave_logits": head.settings.grave_logits,
        "reasons": list(head.settings.reasons),
        "reason_terms": len(head.reason_words.terms) if head.reason_words else 0,
        "lessons": len(head.correction.bias) if head.correction else 0,
        "learned_terms": len(head.correction.terms) if head.correction else 0,
    }
    with torch.random.fork_rng(devices=[]):
        config = MultiInstanceConfig(**base_model.config.to_dict() | changes | dict(extra_config))
        model = BertForMultiInstanceClassification(config, base_model.encoder)
    for name, tensor in model.head_tensors().items():
        tensor.copy_(torch.tensor(head.tensors[name]))
    model.processor = base_model.processor
    model.save_pretrained(folder)
    model_card(model.config.to_dict(), location).save(folder / "README.md")
