"""Fitting a noisy-or head on the frozen encoder.

A long bag gives a cold encoder too faint a signal. A linear head on fixed vectors can be fitted to
convergence in seconds, and then knows which messages are worth fine-tuning on. Attention pooling is
fitted with it, and looks along the head's own weights: one word then counts even in a long message.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import torch
from accelerate.utils import broadcast, broadcast_object_list
from torch import Tensor

from ..model.bag_layout import BagLayout
from ..model.fusion import cross_entropy
from .token_vectors import Tokens, token_blocks

PRIOR_NORM = 2.0  # of the weights, on vectors of unit spread
SHARPNESS = 0.25  # attention's weights over the head's; sharper attention overfits
VERY_LONG_BAG = 64  # above this mean size only the plainest words stand out, and attention is twice as sharp
MOST_VALUES = 400_000_000  # held for the fit: 1.6 GB


def fit_head(model: Any, bags: Sequence[dict[str, Any]], bf16: bool = False) -> dict[str, float]:
    """Set the weights from the labels of as many bags as memory allows, and give every text's logit."""
    texts = list(dict.fromkeys(text for bag in bags for text in bag["texts"]))
    blocks = token_blocks(model, texts, bf16)
    held = list(_as_many_as_fit(blocks))
    rows = dict(zip(texts, range(sum(len(block.layout.sizes) for block in held)), strict=False))
    whole = [bag for bag in bags if all(text in rows for text in bag["texts"])]
    are_very_long = sum(len(bag["texts"]) for bag in bags) > VERY_LONG_BAG * len(bags)
    sharpness = 2 * SHARPNESS if are_very_long else SHARPNESS
    weight, bias = _fit(model.head, held, rows, whole, sharpness)
    # Every process fits, and their rounding may differ.
    [logits] = broadcast_object_list([_logits(chain(held, blocks), weight, bias, sharpness).tolist()])
    with torch.no_grad():
        model.head.classifier.weight.copy_(broadcast(weight.to(model.device)))
        model.head.classifier.bias.copy_(broadcast(bias.to(model.device)))
        if model.config.pooling == "attention":
            model.encoder.token_attention.weight.copy_(sharpness * model.head.classifier.weight)
    return dict(zip(texts, logits, strict=True))


def _as_many_as_fit(blocks: Iterator[Tokens]) -> Iterator[Tokens]:
    room = MOST_VALUES
    while room > 0 and (block := next(blocks, None)):
        room -= block.vectors.numel()
        yield block


def _fit(
    head: Any, blocks: list[Tokens], rows: dict[str, int], bags: Sequence[dict[str, Any]], sharpness: float
) -> tuple[Tensor, Tensor]:
    """The most probable weights and bias, under a normal prior on the weights."""
    sample = blocks[0].vectors
    if not bags:
        return torch.zeros(sample.shape[1]), head.classifier.bias.detach().cpu()
    layout = BagLayout.of_sizes([len(bag["texts"]) for bag in bags])
    places = torch.tensor([rows[text] for bag in bags for text in bag["texts"]])
    labels = torch.tensor([[bag["label"]] for bag in bags])
    # One spread for all dimensions. MiniLM has dead ones, whose own would give them enormous weights.
    centre, spread = sample.mean(0), sample.var(0, correction=0).mean().sqrt().clamp(min=1e-6)
    weight = torch.zeros(len(centre), requires_grad=True)
    even_bias = math.log(2 ** (len(bags) / len(places)) - 1)  # a mean bag scores 1/2
    bias = torch.tensor([even_bias], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=30, line_search_fn="strong_wolfe")

    def on_raw_vectors() -> tuple[Tensor, Tensor]:
        return weight / spread, bias - weight @ centre / spread

    def objective() -> Tensor:
        optimiser.zero_grad()
        logits = _logits(blocks, *on_raw_vectors(), sharpness).index_select(0, places)[:, None]
        prior = weight.square().sum() * len(weight) / (2 * PRIOR_NORM**2)
        loss = (cross_entropy(head.fuse(logits, layout), labels).sum() + prior) / len(bags)
        loss.backward()
        return loss

    optimiser.step(objective)
    with torch.no_grad():
        return on_raw_vectors()


def _logits(blocks: Iterable[Tokens], weight: Tensor, bias: Tensor, sharpness: float) -> Tensor:
    """What pooling and then the head give. Scoring the tokens first is the same, and far less work."""
    logits = []
    for vectors, layout in blocks:
        scores = vectors @ weight[:, None]
        logits.append(layout.sum(layout.log_softmax(sharpness * scores).exp() * scores)[:, 0])
    return torch.cat(logits) + bias
