"""Mutual attention with its gate started as Liu et al. describe it, for `minilm.json`."""

from torch import Tensor, nn

from modeling_mil import register_fusion
from modeling_mil.model.fusion_hybrid import MutualAttention


class LowGate(nn.Linear):
    """β starts at σ(−2Z − 1): low for an offensive bag, and high for a clear one."""

    def forward(self, bag_logits: Tensor) -> Tensor:
        return super().forward(bag_logits) - 2 * bag_logits - 1


@register_fusion("mutual_attention_low_gate")
class MutualAttentionWithLowGate(MutualAttention):
    """Mutual attention, with no change but its gate's start."""

    def __init__(self, width: int, num_labels: int, instance_score: str = "updated") -> None:
        super().__init__(width, num_labels, instance_score=instance_score)
        self.b2i = LowGate(num_labels, num_labels)
