"""The frozen encoder's vectors, before attention pools them."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.bag_layout import BagLayout
from ..model.encoding import padded_states, pass_budget, split_into_windows
from ..model.modeling import BertForMultiInstanceClassification
from ..model.windows import split_into_passes

CHARACTERS_PER_BLOCK = 64_000


class Tokens(NamedTuple):
    """The token vectors of some texts, end to end.

    Under a pooling that has nothing to fit, a text's pooled vector stands in as its only token.
    """

    vectors: Tensor  # [tokens, width]
    layout: BagLayout  # of tokens in texts; a long text has the tokens of all its windows


def text_blocks(texts: list[str]) -> Iterator[range]:
    """Yield the texts' places, in runs of about as many characters."""
    start = characters = 0
    for count, text in enumerate(texts, 1):
        characters += len(text)
        if characters >= CHARACTERS_PER_BLOCK or count == len(texts):
            yield range(start, count)
            start = count
            characters = 0


def encode_block(model: BertForMultiInstanceClassification, texts: list[str], bf16: bool) -> Tokens:
    """Encode some texts with no gradient."""
    model.eval()
    with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
        return _tokens(model, texts)


@torch.no_grad()
def _tokens(model: BertForMultiInstanceClassification, texts: list[str]) -> Tokens:
    assert model.processor is not None
    inputs = model.processor([texts])
    if model.config.pooling != "attention":
        vectors = model.encode(**inputs.to(model.device)).float().cpu()
        return Tokens(vectors, BagLayout.of_singles(vectors))
    ids = inputs["input_ids"][0].split(inputs["lengths"][0].tolist())
    windows = [split_into_windows(text, model.config.window, model.config.marks_ends) for text in ids]
    vectors = _encode(model, [window for text in windows for window in text])
    return Tokens(vectors, BagLayout.of_sizes([sum(map(len, text)) for text in windows]))


def _encode(model: BertForMultiInstanceClassification, windows: list[Tensor]) -> Tensor:
    budget = pass_budget(model.config, training=False, on_gpu=model.device.type == "cuda")
    vectors: dict[int, Tensor] = {}
    for taken in split_into_passes(windows, budget, unpadded=False):
        tokens = torch.cat([windows[i] for i in taken])
        lengths = [len(windows[i]) for i in taken]
        hidden, real = padded_states(model.encoder, tokens.to(model.device), lengths)
        vectors.update(zip(taken, hidden[real].float().cpu().split(lengths), strict=True))
    return torch.cat([vectors[index] for index in range(len(windows))])
