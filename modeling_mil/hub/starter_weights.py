"""The packaged `starter`'s files to a checkpoint, and back.

The package holds changes to a public encoder. A matrix's change is in whole steps, with a step for each row.
That of the word vectors is the product of two thin matrices, and only the words of `ROWS` are kept.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import load_file, save
from tokenizers import Tokenizer, processors
from torch import Tensor
from transformers import PreTrainedTokenizerFast

from ..errors import InputError
from ..model.configuration import MultiInstanceConfig
from ..model.modeling import BertForMultiInstanceClassification
from ..model.processing import MultiInstanceProcessor
from .files import plain_errors
from .starter_files import SETTINGS, STEPS, WEIGHTS, WORDS, tokenizer_json

ROWS = f"{WORDS}.rows"
BASIS = f"{WORDS}.basis"
WORDS_RANK = 64
MOST_STEPS = 31  # to either side; a byte holds more, but fewer compress better in the wheel
PAD = "<pad>"
UNKNOWN = "<unk>"
START = "<s>"
END = "</s>"


def merged(packaged: Path) -> BertForMultiInstanceClassification:
    """Add the packaged changes to the public encoder, which is downloaded if the cache lacks it."""
    settings = json.loads((packaged / SETTINGS).read_bytes())
    changes = load_file(packaged / WEIGHTS)
    file = encoder_file(settings["base_encoder"], **settings.pop("pinned"))
    with torch.random.fork_rng(devices=[]):
        model = BertForMultiInstanceClassification(MultiInstanceConfig(**settings)).eval()
    with torch.no_grad(), safe_open(file, "pt") as public:
        for name, weight in model.named_parameters():
            if name + STEPS not in changes:
                weight.copy_(changes[name])
                continue
            base = public.get_tensor(name.removeprefix("encoder."))
            change = changes[name] * changes[name + STEPS]
            if name == WORDS:
                torch.index_select(base, 0, changes[ROWS], out=weight).addmm_(change, changes[BASIS])
            else:
                weight.copy_(base + change)
    tokenizer = Tokenizer.from_str(tokenizer_json(packaged))
    model.processor = processor_of(with_end_markers(tokenizer) if model.config.marks_ends else tokenizer)
    return model


def with_end_markers(tokenizer: Tokenizer) -> Tokenizer:
    """Copy a tokenizer, and have the copy put a token at each end of a text, as the encoder was pretrained.

    Without those tokens, the encoder gives every text of one token the same vector.
    """
    marking = Tokenizer.from_str(tokenizer.to_str())
    markers = [(token, tokenizer.token_to_id(token)) for token in (START, END)]
    marking.post_processor = processors.TemplateProcessing(f"{START} $A {END}", special_tokens=markers)
    return marking


def processor_of(tokenizer: Tokenizer) -> MultiInstanceProcessor:
    """Wrap it in the generic class, since an encoder's own drops our normaliser on reload, in silence."""
    return MultiInstanceProcessor(
        PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, pad_token=PAD, unk_token=UNKNOWN, split_special_tokens=True
        )
    )


def encoder_file(name: str, revision: str, sha256: str) -> str:
    """Fetch the public weights and check their hash. On any others, the changes would give wrong scores."""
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
    """Write trained weights as their changes to the public encoder.

    `rows` gives each of the trained word vectors' place among those of the public encoder in `file`.
    """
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
            stored[name], stored[name + STEPS] = in_steps(change, MOST_STEPS)
    (packaged / WEIGHTS).write_bytes(save(stored))


def in_steps(matrix: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Round each row to at most `most` steps to either side. Gives the whole numbers, and each row's step."""
    steps = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / most
    return (matrix / steps).round().to(torch.int8), steps
