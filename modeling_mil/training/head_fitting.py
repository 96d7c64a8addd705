"""Fitting a noisy-or head on the frozen encoder.

A long bag gives a cold encoder too faint a signal. A linear head on fixed vectors can be fitted to
convergence in seconds, and then knows which messages are worth fine-tuning on. Attention pooling is
fitted with it, and looks along the head's own weights: one word then counts even in a long message.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import cast

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from torch import Tensor
from tqdm.auto import tqdm

from ..model.bag_layout import BagLayout
from ..model.fusion import cross_entropy
from ..model.fusion_score import ScoreNoisyOr
from ..model.modeling import BertForMultiInstanceClassification
from ..notes import hides_progress
from ..records import Bag
from .token_vectors import Tokens, encode_block, text_blocks

PRIOR_NORM = 2.0  # of the weights, on vectors of unit spread
SHARPNESS = 0.25  # attention's weights over the head's; sharper attention overfits
VERY_LONG_BAG = 64  # above this mean size only the plainest words stand out, and attention is twice as sharp
MOST_VALUES = 400_000_000  # that a process holds for the fit: 1.6 GB
Block = tuple[range, Tokens]  # some texts' places, and their tokens


def fit_head(
    model: BertForMultiInstanceClassification, bags: Sequence[Bag], bf16: bool = False
) -> dict[str, float]:
    """Set the weights from the labels of as many bags as memory allows, and give every text's logit.

    Processes take blocks of texts in turn, and add up their parts of one fit.
    """
    texts = list(dict.fromkeys(text for bag in bags for text in bag["texts"]))
    processes = PartialState()
    share = list(text_blocks(texts))[processes.process_index :: processes.num_processes]
    blocks = (
        (places, encode_block(model, texts[places.start : places.stop], bf16))
        for places in tqdm(share, "Reading messages", leave=False, disable=hides_progress())
    )
    held = list(_as_many_as_fit(blocks))
    is_held = torch.zeros(len(texts))
    is_held[[place for places, _ in held for place in places]] = 1
    rows = {texts[row]: row for row in _total(is_held).nonzero()[:, 0].tolist()}
    whole = [bag for bag in bags if all(text in rows for text in bag["texts"])]
    are_very_long = sum(len(bag["texts"]) for bag in bags) > VERY_LONG_BAG * len(bags)
    sharpness = 2 * SHARPNESS if are_very_long else SHARPNESS
    head = cast(ScoreNoisyOr, model.head)
    weight, bias = _fit(head, held, rows, len(texts), whole, sharpness)
    logits = _total(_partial_logits(chain(held, blocks), len(texts), weight, sharpness)) + bias
    with torch.no_grad():
        head.classifier.weight.copy_(weight)
        head.classifier.bias.copy_(bias)
        if model.config.pooling == "attention":
            model.encoder.token_attention.weight.copy_(sharpness * weight)
    return dict(zip(texts, logits.tolist(), strict=True))


def _as_many_as_fit(blocks: Iterator[Block]) -> Iterator[Block]:
    room = MOST_VALUES
    while room > 0 and (block := next(blocks, None)):
        room -= block[1].vectors.numel()
        yield block


def _fit(
    head: ScoreNoisyOr,
    blocks: list[Block],
    rows: dict[str, int],
    count: int,
    bags: Sequence[Bag],
    sharpness: float,
) -> tuple[Tensor, Tensor]:
    """The most probable weights and bias, under a normal prior on the weights."""
    weight = torch.zeros(head.classifier.in_features, requires_grad=True)
    if not bags:
        return weight.detach(), head.classifier.bias.detach().cpu()
    layout = BagLayout.of_sizes([len(bag["texts"]) for bag in bags])
    places = torch.tensor([rows[text] for bag in bags for text in bag["texts"]])
    labels = torch.tensor([[bag["label"]] for bag in bags])
    sample = blocks[0][1].vectors if PartialState().is_main_process else torch.zeros(1, len(weight))
    # One spread for all dimensions. MiniLM has dead ones, whose own would give them enormous weights.
    centre = _total(sample.mean(0))
    spread = _total(sample.var(0, correction=0)).mean().sqrt().clamp(min=1e-6)
    even_bias = math.log(2 ** (len(bags) / len(places)) - 1)  # a mean bag scores 1/2
    bias = torch.tensor([even_bias], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=30, line_search_fn="strong_wolfe")

    def raw_bias() -> Tensor:
        return bias - weight @ centre / spread

    def objective() -> Tensor:
        optimiser.zero_grad()
        partial_logits = _partial_logits(blocks, count, weight / spread, sharpness)
        shared = _total(partial_logits.detach()).requires_grad_()
        logits = (shared + raw_bias()).index_select(0, places)[:, None]
        prior = weight.square().sum() * len(weight) / (2 * PRIOR_NORM**2)
        loss = (cross_entropy(head.fuse(logits, layout), labels).sum() + prior) / len(bags)
        loss.backward()
        [local_gradient] = (
            torch.autograd.grad(partial_logits, weight, shared.grad) if blocks else [torch.zeros(len(weight))]
        )
        cast(Tensor, weight.grad).add_(_total(local_gradient))
        return loss

    optimiser.step(objective)
    with torch.no_grad():
        return weight / spread, raw_bias()


def _partial_logits(blocks: Iterable[Block], count: int, weight: Tensor, sharpness: float) -> Tensor:
    """What pooling and then the weights give, and 0 for other processes' texts.

    Scoring the tokens first is the same, and far less work.
    """
    logits = torch.zeros(count)
    for places, (vectors, layout) in blocks:
        scores = vectors @ weight[:, None]
        logits[places.start : places.stop] = layout.sum(
            layout.log_softmax(sharpness * scores).exp() * scores
        )[:, 0]
    return logits


def _total(part: Tensor) -> Tensor:
    """The sum over the processes."""
    return reduce(part.to(PartialState().device), "sum").cpu()
