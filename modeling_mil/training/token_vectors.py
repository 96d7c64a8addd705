"""The frozen encoder's vectors, before attention pools them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm

from ..model.encoding import SCORING_PASS, padded_states, split_into_windows

CHARACTERS_PER_BLOCK = 64_000


class Tokens(NamedTuple):
    """Of some texts, end to end. Under a pooling with nothing to fit, a text's vector is its one token."""

    vectors: Tensor  # [tokens, width]
    lengths: list[int]  # a long text has the tokens of all its windows


def token_blocks(model: Any, texts: list[str]) -> Iterator[Tokens]:
    model.eval()
    block: list[str] = []
    characters = 0
    for count, text in enumerate(tqdm(texts, "Reading messages", leave=False), 1):
        block.append(text)
        characters += len(text)
        if characters >= CHARACTERS_PER_BLOCK or count == len(texts):
            yield _tokens(model, block)
            block, characters = [], 0


@torch.no_grad()
def _tokens(model: Any, texts: list[str]) -> Tokens:
    inputs = model.processor([texts])
    if model.config.pooling != "attention":
        return Tokens(model.encode(**inputs.to(model.device)).float().cpu(), [1] * len(texts))
    ids = inputs["input_ids"][0].split(inputs["lengths"][0].tolist())
    windows = [split_into_windows(text, model.config.window) for text in ids]
    vectors = _encode(model.encoder, [window for text in windows for window in text])
    return Tokens(vectors, [sum(map(len, text)) for text in windows])


def _encode(encoder: Any, windows: list[Tensor]) -> Tensor:
    waiting = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
    vectors: dict[int, Tensor] = {}
    while waiting:
        count = math.ceil(SCORING_PASS / len(windows[waiting[0]]))
        taken, waiting = waiting[:count], waiting[count:]
        tokens, lengths = torch.cat([windows[i] for i in taken]), [len(windows[i]) for i in taken]
        hidden, real = padded_states(encoder, tokens.to(encoder.device), lengths)
        vectors.update(zip(taken, hidden[real].float().cpu().split(lengths), strict=True))
    return torch.cat([vectors[index] for index in range(len(windows))])
