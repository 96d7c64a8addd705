"""A text's tokens to one vector, by their mean or by attention."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from .bag_layout import at_least_fp32

LARGEST_SCORE = 40  # its exp, times a token's vector, is far inside fp32's range


def add_token_attention(encoder: Any, width: int) -> None:
    """Add the layer that attention pooling needs.

    It is part of the encoder, and so goes wherever that does: into each pass, and into an export.
    """
    encoder.token_attention = nn.Linear(width, 1, bias=False)


def pool(encoder: Any, hidden: Tensor, mean: Callable[[Tensor], Tensor], pooling: str) -> Tensor:
    """Pool each text's tokens into one vector.

    `mean` averages over each text's tokens. Attention gives Σ softmax(q h)_t h_t.
    """
    if pooling == "mean":
        return mean(hidden)
    hidden = hidden.to(at_least_fp32(hidden))
    # No matmul, which autocast and int8 exports would round.
    scores = (hidden * encoder.token_attention.weight).sum(-1, keepdim=True)
    weights = scores.clamp(-LARGEST_SCORE, LARGEST_SCORE).exp()
    return mean(weights * hidden) / mean(weights)
