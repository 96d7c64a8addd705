"""Heads that fuse both vectors and scores (Liu et al. 2022, §3.1 and §4).

Each takes vectors h, `[instances, width]`, and gives logits `[bags, labels]` and
`[instances, labels]`. Throughout, z_i = w h_i + b and α = softmax(z) over the bag.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .bag_layout import BagLayout
from .errors import ModelError
from .fusion import FusionHead, Logits, cross_entropy, mean_probability, register_fusion


@register_fusion("loss_attention")
class LossAttention(FusionHead):
    """Z = Σ α_i z_i, with the loss CE(Z, y) + λ Σ α_i CE(z_i, y): hybrid+loss-att (Shi et al. 2020).

    Liu et al. give λ = 0.8 and not how it enters. We put it where Shi et al. put theirs.
    """

    def __init__(self, width: int, num_labels: int, lam: float = 0.8) -> None:
        super().__init__()
        if lam < 0:
            raise ModelError(f"lam must not be negative, and is {lam}.")
        self.classifier = nn.Linear(width, num_labels)
        self.lam = lam

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        logits = self.classifier(vectors)
        return Logits(layout.sum(layout.log_softmax(logits).exp() * logits), logits)

    def loss(self, logits: Logits, labels: Tensor, layout: BagLayout) -> Tensor:
        weights = layout.log_softmax(logits.instances).exp()
        inherited = cross_entropy(logits.instances, layout.spread(labels))
        return cross_entropy(logits.bags, labels) + self.lam * layout.sum(weights * inherited)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return logits.instances


@register_fusion("mutual_attention")
class MutualAttention(FusionHead):
    """hybrid+mutual-att, Eqs. 4 to 6:

        Z = W Σ α_i h_i + B            β = σ(W_B2I Z + B_B2I)
        p_i ← (1 − β) σ(z_i) + β σ(Z)  P_final = λ σ(Z) + (1 − λ) Σ α_i p_i

    The paper states no loss. We take the cross-entropy of P_final.

    Args:
        lam: λ.
        i2b: False scores a bag by σ(Z) alone, at test time only (Table 7, "w/o I2B-att").
        b2i: False leaves p_i as it was (Table 7, "w/o B2I-att").
        instance_score: Report the `"updated"` p_i, as the paper does, or the instance's `"own"`
            σ(z_i). The updated one mixes in the bag's score, so bag labels can't place its threshold.
    """

    label_free_settings = {"instance_score": "own"}

    def __init__(
        self,
        width: int,
        num_labels: int,
        lam: float = 0.8,
        i2b: bool = True,
        b2i: bool = True,
        instance_score: str = "updated",
    ) -> None:
        super().__init__()
        if not 0 < lam < 1:
            raise ModelError(f"lam must lie strictly between 0 and 1, and is {lam}.")
        if instance_score not in ("updated", "own"):
            raise ModelError(f"instance_score is 'updated' or 'own', not {instance_score!r}.")
        self.classifier = nn.Linear(width, num_labels)
        self.bag_classifier = nn.Linear(width, num_labels)
        # Absent when unused, since an unused parameter breaks data-parallel training.
        self.b2i = nn.Linear(num_labels, num_labels) if b2i else None
        self.lam = lam
        self.i2b = i2b
        self.instance_score = instance_score

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        instances = self.classifier(vectors)
        log_weights = layout.log_softmax(instances)
        # The weights sum to 1, so W Σ α h + B = Σ α (W h + B).
        bags = layout.sum(log_weights.exp() * self.bag_classifier(vectors))
        updated = instances
        if self.b2i is not None:
            updated = _blend(layout.spread(bags), instances, share=layout.spread(self.b2i(bags)))
        if self.i2b or self.training:
            share = bags.new_tensor(math.log(self.lam / (1 - self.lam)))
            bags = _blend(bags, mean_probability(updated, log_weights, layout), share)
        return Logits(bags, updated if self.instance_score == "updated" else instances)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return self.classifier(vectors)


def _blend(first: Tensor, second: Tensor, share: Tensor) -> Tensor:
    """The logit of σ(share) σ(first) + (1 − σ(share)) σ(second)."""
    log = F.logsigmoid
    offensive = torch.logaddexp(log(share) + log(first), log(-share) + log(second))
    return offensive - torch.logaddexp(log(share) + log(-first), log(-share) + log(-second))
