"""`correction.py`'s equation as a part of the network."""

import torch
from torch import Tensor, nn

from .correction import Array, Correction, Terms, Words, stepped


class WordsLayer(nn.Module):
    terms: Tensor
    term_weights: Tensor

    def __init__(self, terms: int, scores: int) -> None:
        super().__init__()
        self.register_buffer("terms", torch.zeros(terms, dtype=torch.long))
        self.register_buffer("term_weights", torch.zeros(terms, scores))

    def of_windows(self, found: Terms) -> Tensor:
        words = Words(as_array(self.terms), as_array(self.term_weights))
        return torch.from_numpy(words.of_windows(found)).to(self.term_weights)


class CorrectionLayer(WordsLayer):
    """Gives one more column of a window's vector, which the head takes with a weight of 1."""

    weight: Tensor
    bias: Tensor
    falls: Tensor
    guards: Tensor

    def __init__(self, width: int, lessons: int, terms: int) -> None:
        super().__init__(terms, lessons)
        self.register_buffer("weight", torch.zeros(lessons, width))
        self.register_buffer("bias", torch.zeros(lessons))
        self.register_buffer("falls", torch.zeros(lessons))
        self.register_buffer("guards", torch.zeros(lessons))

    def tables(self) -> Correction:
        return Correction(**{name: as_array(table) for name, table in self.named_buffers()})

    def forward(self, logits: Tensor, vectors: Tensor, found: Terms) -> Tensor:
        """From the windows' uncorrected logits, their vectors and their terms, to `[windows]`."""
        with torch.autocast(vectors.device.type, enabled=False):
            lessons = nn.functional.linear(vectors.to(self.weight), self.weight, self.bias)
        lessons = lessons + self.of_windows(found)
        corrected = logits
        for changes, fall, guard in zip(lessons.T, self.falls, self.guards, strict=True):
            corrected = stepped(corrected, changes, fall, guard)
        return corrected - logits


def as_array(values: Tensor) -> Array:
    return (values.float() if values.is_floating_point() else values).numpy(force=True)
