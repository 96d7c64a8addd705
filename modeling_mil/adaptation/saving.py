"""A model and its new head, as an ordinary checkpoint."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..hub.loading import load_model
from ..hub.model_card import model_card
from ..model.configuration import MultiInstanceConfig
from ..model.linear import LinearHead
from ..model.modeling import BertForMultiInstanceClassification


def save_adapted(base: Path, head: LinearHead, more: Mapping[str, Any], folder: Path, location: str) -> None:
    """Write the base checkpoint's encoder under `head`. `more` goes into the config."""
    old = load_model(str(base))
    changes: dict[str, Any] = {
        "category_thresholds": head.settings.category_thresholds,
        "grave_logits": head.settings.grave_logits,
        "reasons": list(head.settings.reasons),
        "reason_terms": len(head.reason_words.terms) if head.reason_words else 0,
        "lessons": len(head.correction.bias) if head.correction else 0,
        "learned_terms": len(head.correction.terms) if head.correction else 0,
    }
    with torch.random.fork_rng(devices=[]):
        config = MultiInstanceConfig(**old.config.to_dict() | changes | dict(more))
        model = BertForMultiInstanceClassification(config, old.encoder)
    for name, tensor in model.head_tensors().items():
        tensor.copy_(torch.tensor(head.tensors[name]))
    model.processor = old.processor
    model.save_pretrained(folder)
    model_card(model.config.to_dict(), location).save(folder / "README.md")
