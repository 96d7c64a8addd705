"""Heads that fuse before they classify (Liu et al. 2022, Eqs. 1 and 2).

Each takes vectors h, `[instances, width]`, and gives logits `[bags, labels]` and
`[instances, labels]`.
"""

import torch
from torch import Tensor, nn

from .bag_layout import BagLayout
from .fusion import FusionHead, LargeLinear, Logits, register_fusion


@register_fusion("text")
class TextFusion(FusionHead):
    """P = σ(W f([x_1; …; x_n]) + B), Eq. 1. An instance is scored alone by the same layer.

    The vectors are `[instances + bags, width]`: the joined texts come last. A joined text that
    outgrows the encoder is read in windows, like any long text.
    """

    joins_texts = True

    def __init__(self, width: int, num_labels: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, num_labels)

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        logits = self.classifier(vectors)
        instances = len(layout.bag_index)
        return Logits(logits[instances:], logits[:instances])


class EmbeddingFusion(FusionHead):
    """P = σ(W g(h_1 … h_n) + B), Eq. 2. An instance is scored as a bag of one (§5.3)."""

    def __init__(self, width: int, num_labels: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, num_labels)

    def fuse(self, vectors: Tensor, layout: BagLayout) -> Tensor:
        """g: `[instances, width]` to `[bags, width]`."""
        raise NotImplementedError

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        alone = self.fuse(vectors, BagLayout.of_singles(vectors))
        return Logits(self.classifier(self.fuse(vectors, layout)), self.classifier(alone))


@register_fusion("embedding_max")
class EmbeddingMax(EmbeddingFusion):
    """g = max_i h_i, for each dimension: emb+max (MI-Net, Wang et al. 2018)."""

    def fuse(self, vectors: Tensor, layout: BagLayout) -> Tensor:
        return layout.max(vectors)


@register_fusion("embedding_mean")
class EmbeddingMean(EmbeddingFusion):
    """g = Σ h_i / n: emb+mean (MI-Net, Wang et al. 2018)."""

    def fuse(self, vectors: Tensor, layout: BagLayout) -> Tensor:
        return layout.mean(vectors)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return torch.zeros_like(logits.instances)


@register_fusion("embedding_cnn")
class EmbeddingCnn(EmbeddingFusion):
    """g = max_i ReLU(K [h_{i-1}; h_i; h_{i+1}] + b), with zeros past a bag's ends.

    §3.2 names a CNN (Kotzias et al. 2015) and no sizes: this is one layer, 3 instances wide.
    """

    def __init__(self, width: int, num_labels: int, channels: int = 128) -> None:
        super().__init__(channels, num_labels)
        self.kernel = nn.Linear(3 * width, channels)

    def fuse(self, vectors: Tensor, layout: BagLayout) -> Tensor:
        place = layout.place[:, None]
        before = vectors.roll(1, 0) * (place > 0)
        after = vectors.roll(-1, 0) * (place < layout.spread(layout.sizes[:, None]) - 1)
        return layout.max(self.kernel(torch.cat([before, vectors, after], 1)).relu())


@register_fusion("embedding_gru")
class EmbeddingGru(EmbeddingFusion):
    """g = the last states of a GRU that reads h_1 … h_n in both directions, side by side.

    §3.2 names a GRU (Karamanolakis et al. 2019) and no sizes: this is one layer.

    The states lie within ±1, so W starts large. From the usual small start, which a fine-tuning rate
    barely moves, the states saturate, and nearly all offensive instances tie at the highest logit.
    """

    def __init__(self, width: int, num_labels: int, state_width: int = 128) -> None:
        super().__init__(2 * state_width, num_labels)
        self.classifier = LargeLinear(2 * state_width, num_labels)
        self.gru = nn.GRU(width, state_width, bidirectional=True)

    def fuse(self, vectors: Tensor, layout: BagLayout) -> Tensor:
        bags = nn.utils.rnn.pack_padded_sequence(
            layout.pad(vectors, 0), layout.sizes.cpu(), batch_first=True, enforce_sorted=False
        )
        return torch.cat(self.gru(bags)[1].unbind(), 1)


class GatedAttention(nn.Module):
    """e = w·(tanh(Vh) ⊙ σ(Uh)) (Ilse et al. 2018): `[instances, width]` to `[instances, labels]`."""

    def __init__(self, width: int, num_labels: int, attention_width: int) -> None:
        super().__init__()
        self.content = nn.Linear(width, attention_width, bias=False)
        self.gate = nn.Linear(width, attention_width, bias=False)
        self.weigh = nn.Linear(attention_width, num_labels, bias=False)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.weigh(self.content(vectors).tanh() * self.gate(vectors).sigmoid())


@register_fusion("embedding_attention")
class EmbeddingAttention(FusionHead):
    """g = Σ softmax(e)_i h_i with gated attention e: emb+att. The instance score is σ(e) (§5.3)."""

    def __init__(self, width: int, num_labels: int, attention_width: int = 128) -> None:
        super().__init__()
        self.attention = GatedAttention(width, num_labels, attention_width)
        self.classifier = nn.Linear(width, num_labels)

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        attention = self.attention(vectors)
        # The weights sum to 1, so W Σ α h + B = Σ α (W h + B).
        weights = layout.log_softmax(attention).exp()
        return Logits(layout.sum(weights * self.classifier(vectors)), attention)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor:
        return logits.instances
