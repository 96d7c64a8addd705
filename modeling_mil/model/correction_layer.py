"""`correction.py`'s equation as a part of the network."""

import torch
from torch import Tensor, nn

from .correction import Array, Terms, Words


class WordsLayer(nn.Module):
    """Learned weights for tokens and pairs of tokens."""

    terms: Tensor
    term_weights: Tensor

    def __init__(self, terms: int, scores: int) -> None:
        super().__init__()
        self.register_buffer("terms", torch.zeros(terms, dtype=torch.long))
        self.register_buffer("term_weights", torch.zeros(terms, scores))

    def of_windows(self, found: Terms) -> Tensor:
        """Sum the weights of each window's terms."""
        words = Words(as_array(self.terms), as_array(self.term_weights))
        return torch.from_numpy(words.of_windows(found)).to(self.term_weights)


class CorrectionLayer(WordsLayer):
    """Gives one more column of a window's vector, which the head takes with a weight of 1."""

    weight: Tensor
    bias: Tensor
    falls: Tensor
    guards: Tensor

    def __init__(self, width: int, steps: int, terms: int) -> None:
        super().__init__(terms, steps)
        self.register_buffer("weight", torch.zeros(steps, width))
        self.register_buffer("bias", torch.zeros(steps))
        self.register_buffer("falls", torch.zeros(steps))
        self.register_buffer("guards", torch.zeros(steps))

    def forward(self, vectors: Tensor, found: Terms) -> Tensor:
        """Give each window's δ in each step, before any limit."""
        with torch.autocast(vectors.device.type, enabled=False):
            changes = nn.functional.linear(vectors.to(self.weight), self.weight, self.bias)
        return changes + self.of_windows(found)


def as_array(values: Tensor) -> Array:
    """Copy a tensor to numpy, which has no bf16."""
    return (values.float() if values.is_floating_point() else values).numpy(force=True)
