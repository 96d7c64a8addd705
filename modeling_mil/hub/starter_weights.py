"""The packaged starter's files to a checkpoint, and back."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ..model.modeling import BertForMultiInstanceClassification
from ..model.processing import MultiInstanceProcessor
from .finding import plain_errors

SETTINGS, WEIGHTS, CLEANING, CARD = "settings.json", "adapter.safetensors", "cleaning.json", "README.md"
# An encoder's matrix is stored as its change in int8, with a step for each row. Other tensors are whole.
STEPS = ".steps"


def save_merged(packaged: Path, folder: Path) -> None:
    with torch.random.fork_rng(devices=[]):
        merged(packaged).save_pretrained(folder)
    (folder / CARD).write_bytes((packaged / CARD).read_bytes())


def merged(packaged: Path) -> BertForMultiInstanceClassification:
    settings = json.loads((packaged / SETTINGS).read_bytes())
    with plain_errors(settings["base_encoder"]):
        model = BertForMultiInstanceClassification.from_pretrained(settings["base_encoder"], **settings)
    tensors = load_file(packaged / WEIGHTS)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if name + STEPS in tensors:
                weight.add_(tensors[name] * tensors[name + STEPS])
            elif name in tensors:
                weight.copy_(tensors[name])
    model.processor = with_cleaning(model.processor.tokenizer, json.loads((packaged / CLEANING).read_bytes()))
    return model


def with_cleaning(tokenizer: Any, normalizer: dict[str, Any]) -> MultiInstanceProcessor:
    """In the generic class, since `BertTokenizer` drops a normaliser of ours on reload, in silence."""
    parts = json.loads(tokenizer.backend_tokenizer.to_str()) | {
        "normalizer": normalizer,
        "truncation": None,
        "padding": None,
    }
    backend = Tokenizer.from_str(json.dumps(parts))
    return MultiInstanceProcessor(
        PreTrainedTokenizerFast(tokenizer_object=backend, **tokenizer.special_tokens_map)
    )


def save_changes(trained: dict[str, Tensor], base: dict[str, Tensor], packaged: Path) -> None:
    """`base` has the public encoder's tensors, under the same names."""
    stored = {}
    for name, tensor in trained.items():
        if name not in base or tensor.ndim == 1:
            stored[name] = tensor.clone()
        elif (change := tensor - base[name]).any():
            steps = stored[name + STEPS] = change.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored[name] = (change / steps).round().to(torch.int8)
    (packaged / WEIGHTS).write_bytes(save(stored))
