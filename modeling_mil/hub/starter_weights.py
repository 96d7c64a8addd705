"""The packaged starter's files to a checkpoint, and back.

The package holds changes to a public encoder. A matrix's change is in int8, with a step for each row. That
of the word vectors is the product of two thin matrices, and only the words of `ROWS` are kept.
"""

import hashlib
import json
import lzma
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import load_file, save
from tokenizers import Tokenizer
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ..errors import InputError
from ..model.configuration import MultiInstanceConfig
from ..model.modeling import BertForMultiInstanceClassification
from ..model.processing import MultiInstanceProcessor
from .finding import plain_errors
from .starter import CARD, CLEANING, SETTINGS, VOCABULARY, WEIGHTS

WORDS = "encoder.embeddings.word_embeddings.weight"
STEPS, ROWS, BASIS = ".steps", f"{WORDS}.rows", f"{WORDS}.basis"
WORDS_RANK = 64
PAD, UNKNOWN = "<pad>", "<unk>"


def save_merged(packaged: Path, folder: Path) -> None:
    with torch.random.fork_rng(devices=[]):
        merged(packaged).save_pretrained(folder)
    (folder / CARD).write_bytes((packaged / CARD).read_bytes())


def merged(packaged: Path) -> BertForMultiInstanceClassification:
    settings, changes = json.loads((packaged / SETTINGS).read_bytes()), load_file(packaged / WEIGHTS)
    file = encoder_file(settings["base_encoder"], **settings.pop("pinned"))
    model = BertForMultiInstanceClassification(MultiInstanceConfig(**settings)).eval()
    with torch.no_grad(), safe_open(file, "pt") as public:
        for name, weight in model.named_parameters():
            if name + STEPS not in changes:
                weight.copy_(changes[name])
                continue
            base, change = (
                public.get_tensor(name.removeprefix("encoder.")),
                changes[name] * changes[name + STEPS],
            )
            if name == WORDS:
                torch.index_select(base, 0, changes[ROWS], out=weight).addmm_(change, changes[BASIS])
            else:
                weight.copy_(base + change)
    parts = json.loads(lzma.decompress((packaged / VOCABULARY).read_bytes()))
    parts["normalizer"] = json.loads((packaged / CLEANING).read_bytes())
    # In the generic class, since an encoder's own drops a normaliser of ours on reload, in silence.
    tokenizer = Tokenizer.from_str(json.dumps(parts))
    model.processor = MultiInstanceProcessor(
        PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, pad_token=PAD, unk_token=UNKNOWN, split_special_tokens=True
        )
    )
    return model


def encoder_file(name: str, revision: str, sha256: str) -> str:
    """On any other weights, the changes would give wrong scores in silence."""
    with plain_errors(name):
        path = hf_hub_download(name, "model.safetensors", revision=revision)
    with open(path, "rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            raise InputError(
                f"{path} is not the encoder that the starter was trained from: its hash differs. Delete "
                f"{Path(path).resolve()}, and it will be downloaded again. If you use a mirror, check it."
            )
    return path


def save_changes(trained: Mapping[str, Tensor], rows: Tensor, file: str, packaged: Path) -> None:
    """`rows` gives each of the trained word vectors' place among those of the public encoder in `file`."""
    stored = {ROWS: rows.int()}
    with safe_open(file, "pt") as public:
        for name, tensor in trained.items():
            if not name.startswith("encoder.") or tensor.ndim == 1:
                stored[name] = tensor.clone()
                continue
            base = public.get_tensor(name.removeprefix("encoder."))
            change = tensor - (base[rows] if name == WORDS else base)
            if name == WORDS:
                stored[BASIS] = torch.linalg.eigh(change.T @ change).eigenvectors.T[-WORDS_RANK:].contiguous()
                change = change @ stored[BASIS].T
            steps = stored[name + STEPS] = change.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored[name] = (change / steps).round().to(torch.int8)
    (packaged / WEIGHTS).write_bytes(save(stored))


def save_tokenizer(tokenizer: Tokenizer, packaged: Path) -> None:
    """The cleaning stands apart, since a policy's phrases need it without the rest."""
    parts: dict[str, Any] = json.loads(tokenizer.to_str())
    (packaged / CLEANING).write_text(json.dumps(parts.pop("normalizer"), indent=2) + "\n", encoding="utf-8")
    (packaged / VOCABULARY).write_bytes(lzma.compress(json.dumps(parts, ensure_ascii=False).encode()))
