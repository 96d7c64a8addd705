"""Heads that classify each instance, then fuse the scores (Liu et al. 2022, Eq. 3).

Each takes vectors h, `[instances, width]`, and gives logits `[bags, labels]` and
`[instances, labels]`. Throughout, z_i = w h_i + b and p_i = σ(z_i).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .bag_layout import BagLayout
from .errors import ModelError
from .fusion import BiasedLinear, FusionHead, Logits, mean_probability, register_fusion
from .fusion_embedding import GatedAttention


class ScoreFusion(FusionHead):
    """P = g(p_1 … p_n)."""

    def __init__(self, width: int, num_labels: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, num_labels)

    def fuse(self, logits: Tensor, layout: BagLayout) -> Tensor:
        """g, on logits: `[instances, labels]` to `[bags, labels]`."""
        raise NotImplementedError

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        logits = self.classifier(vectors)
        return Logits(self.fuse(logits, layout), logits)

    def with_sparse(self, vectors: Tensor, features: Tensor, layout: BagLayout) -> Logits:
        """Run `forward` on vectors joined with sparse features, which are never made dense."""
        dense, rest = self.classifier.weight.split([vectors.shape[1], features.shape[1]], dim=1)
        with torch.autocast(vectors.device.type, enabled=False):
            logits = F.linear(vectors.to(dense), dense, self.classifier.bias) + torch.sparse.mm(
                features.to(rest.dtype), rest.T
            )
            return Logits(self.fuse(logits, layout), logits)


@register_fusion("score_max")
class ScoreMax(ScoreFusion):
    """P = max_i p_i: score+max (mi-net, Wang et al. 2018)."""

    def fuse(self, logits: Tensor, layout: BagLayout) -> Tensor:
        return layout.max(logits)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        """The highest instance has all of the weight."""
        return torch.where(logits.instances == layout.spread(logits.bags), 0.0, -torch.inf)


@register_fusion("score_mean")
class ScoreMean(ScoreFusion):
    """P = Σ p_i / n: score+mean (mi-net, Wang et al. 2018)."""

    def fuse(self, logits: Tensor, layout: BagLayout) -> Tensor:
        return mean_probability(logits, torch.zeros_like(logits), layout)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return torch.zeros_like(logits.instances)


@register_fusion("score_logsumexp")
class ScoreLogSumExp(ScoreFusion):
    """Z = log(Σ exp(r z_i) / n) / r, and P = σ(Z) (§3.2; Ramon and De Raedt 2000).

    The paper gives no formula. Ours pools the logits, which can't saturate. The `sharpness` r runs
    from their mean, near 0, to their maximum.
    """

    def __init__(self, width: int, num_labels: int, sharpness: float = 1.0) -> None:
        super().__init__(width, num_labels)
        if sharpness <= 0:
            raise ModelError(f"sharpness must be above 0, not {sharpness}.")
        self.sharpness = sharpness

    def fuse(self, logits: Tensor, layout: BagLayout) -> Tensor:
        log_sizes = layout.sizes[:, None].to(logits.dtype).log()
        return (layout.logsumexp(self.sharpness * logits) - log_sizes) / self.sharpness

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return self.sharpness * logits.instances


@register_fusion("score_noisy_or")
class ScoreNoisyOr(ScoreFusion):
    """P = 1 − Π (1 − p_i) (§3.2; Zhang et al. 2005), in log space.

    b starts at `initial_bias`: at 0, every bag would start as all but certainly offensive.
    """

    def __init__(self, width: int, num_labels: int, initial_bias: float = -1.5) -> None:
        super().__init__(width, num_labels)
        self.classifier = BiasedLinear(width, num_labels, initial_bias)

    def fuse(self, logits: Tensor, layout: BagLayout) -> Tensor:
        evidence = layout.sum(F.softplus(logits))  # −log(1 − P)
        faint = 1e-12  # below it the sum underflows, and the odds are Σ exp(z_i) to all digits
        exact = evidence + torch.log(-torch.expm1(-evidence.clamp(min=faint)))
        return torch.where(evidence > faint, exact, layout.logsumexp(logits))

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        """An instance's weight is its share of −log(1 − P)."""
        return F.softplus(logits.instances).clamp(min=1e-30).log()


@register_fusion("score_attention")
class ScoreAttention(FusionHead):
    """P = Σ softmax(e)_i p_i: score+att. The paper leaves e open, and we take gated attention."""

    def __init__(self, width: int, num_labels: int, attention_width: int = 128) -> None:
        super().__init__()
        self.attention = GatedAttention(width, num_labels, attention_width)
        self.classifier = nn.Linear(width, num_labels)

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        logits = self.classifier(vectors)
        log_weights = layout.log_softmax(self.attention(vectors))
        return Logits(mean_probability(logits, log_weights, layout), logits)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return self.attention(vectors)


@register_fusion("supervised")
class Supervised(ScoreMax):
    """The paper's reference (§5.2): learns from instance labels alone, and P = max_i p_i."""

    needs_instance_labels = True

    def loss(self, logits: Logits, labels: Tensor, layout: BagLayout) -> Tensor:
        return torch.zeros_like(logits.bags)
