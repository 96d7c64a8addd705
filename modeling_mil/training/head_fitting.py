"""Fitting a noisy-or head on the frozen encoder.

A long bag gives a cold encoder too faint a signal. A linear head on fixed vectors can be fitted to
convergence in seconds, and then knows which messages are worth fine-tuning on.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from accelerate.utils import broadcast
from torch import Tensor

from ..model.bag_layout import BagLayout
from ..model.fusion import cross_entropy
from ..model.fusion_score import ScoreNoisyOr
from .sharing import for_each_text

PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01)
FOLDS = 5
MOST_TEXTS = 100_000


def fit_head(model: Any, bags: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Set the head's weights from bag labels, and give the logits of the texts that it read.

    The L2 penalty is chosen by cross-validation.
    """
    bags = _as_many_as_fit(bags)
    texts = [text for bag in bags for text in bag["texts"]]
    vectors, rows = for_each_text(model, texts, lambda inputs: model.encode(**inputs))
    # One spread for all dimensions. MiniLM has dead ones, whose own would give them enormous weights.
    centre, spread = vectors.mean(0), vectors.var(0, correction=0).mean().sqrt().clamp(min=1e-6)
    problem = _Problem(model.head, (vectors - centre) / spread, rows, bags)

    fold = torch.arange(len(bags)) % FOLDS
    penalty = min(PENALTIES, key=lambda p: sum(problem.held_out_loss(fold == n, p) for n in range(FOLDS)))
    weight, bias = problem.fit(fold >= 0, penalty)
    weight = weight / spread
    classifier = model.head.classifier
    with torch.no_grad():
        classifier.weight.copy_(broadcast(weight.to(model.device)))
        classifier.bias.copy_(broadcast((bias - weight @ centre).to(model.device)))
    return dict(zip(texts, ((vectors - centre) @ weight + bias)[rows].tolist(), strict=True))


def _as_many_as_fit(bags: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    texts: set[str] = set()
    for count, bag in enumerate(bags):
        texts.update(bag["texts"])
        if len(texts) > MOST_TEXTS and count >= FOLDS:
            return bags[:count]
    return bags


class _Problem:
    def __init__(self, head: ScoreNoisyOr, vectors: Tensor, rows: Tensor, bags: Sequence[Any]) -> None:
        self.head, self.vectors, self.rows = head, vectors, rows
        self.labels = torch.tensor([[bag["label"]] for bag in bags])
        self.layout = BagLayout.of_sizes([len(bag["texts"]) for bag in bags])
        self.even_bias = math.log(2 ** (len(bags) / len(rows)) - 1)  # a mean bag scores 1/2

    def losses(self, weight: Tensor, bias: Tensor) -> Tensor:
        logits = (self.vectors @ weight + bias).index_select(0, self.rows)[:, None]
        return cross_entropy(self.head.fuse(logits, self.layout), self.labels)

    def fit(self, chosen: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
        weight = torch.zeros(self.vectors.shape[1], requires_grad=True)
        bias = torch.tensor([self.even_bias], requires_grad=True)
        optimiser = torch.optim.LBFGS([weight, bias], max_iter=40, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            optimiser.zero_grad()
            loss = self.losses(weight, bias)[chosen].mean() + penalty * weight.square().sum()
            loss.backward()
            return loss

        optimiser.step(objective)
        return weight.detach(), bias.detach()

    def held_out_loss(self, held_out: Tensor, penalty: float) -> float:
        return self.losses(*self.fit(~held_out, penalty))[held_out].sum().item()
