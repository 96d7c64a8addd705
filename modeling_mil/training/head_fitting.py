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
MOST_INSTANCES = 100_000


def fit_head(model: Any, bags: Sequence[dict[str, Any]]) -> None:
    """Set the head's weights from bag labels. The L2 penalty is chosen by cross-validation."""
    sizes = torch.tensor([len(bag["texts"]) for bag in bags])
    count = max(int((sizes.cumsum(0) <= MOST_INSTANCES).sum()), FOLDS)
    bags, sizes = bags[:count], sizes[:count]
    texts = [text for bag in bags for text in bag["texts"]]
    vectors = torch.stack(for_each_text(model, texts, lambda inputs: model.encode(**inputs)))
    centre, spread = vectors.mean(0), vectors.std(0).clamp(min=1e-6)
    labels = torch.tensor([[bag["label"]] for bag in bags])
    problem = _Problem(model.head, (vectors - centre) / spread, sizes, labels)

    fold = torch.arange(len(bags)) % FOLDS
    penalty = min(PENALTIES, key=lambda p: sum(problem.held_out_loss(fold == n, p) for n in range(FOLDS)))
    weight, bias = problem.fit(fold >= 0, penalty)
    weight = weight / spread
    classifier = model.head.classifier
    with torch.no_grad():
        classifier.weight.copy_(broadcast(weight.to(model.device)))
        classifier.bias.copy_(broadcast((bias - weight @ centre).to(model.device)))


class _Problem:
    def __init__(self, head: ScoreNoisyOr, vectors: Tensor, sizes: Tensor, labels: Tensor) -> None:
        self.head, self.vectors, self.labels = head, vectors, labels
        self.layout = BagLayout(torch.arange(int(sizes.max())) < sizes[:, None])
        self.even_bias = math.log(2 ** (1 / sizes.float().mean().item()) - 1)  # a mean bag scores 1/2

    def losses(self, weight: Tensor, bias: Tensor) -> Tensor:
        logits = (self.vectors @ weight + bias)[:, None]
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
