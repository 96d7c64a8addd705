"""`correction.py`'s equation as a part of the network."""

import torch
from torch import Tensor, nn

from .correction import Array, Correction, stepped


class CorrectionLayer(nn.Module):
    """Gives one more column of a window's vector, which the head takes with a weight of 1."""

    weight: Tensor
    bias: Tensor
    falls: Tensor
    guards: Tensor
    terms: Tensor
    term_weights: Tensor

    def __init__(self, width: int, lessons: int, terms: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(lessons, width))
        self.register_buffer("bias", torch.zeros(lessons))
        self.register_buffer("falls", torch.zeros(lessons))
        self.register_buffer("guards", torch.zeros(lessons))
        self.register_buffer("terms", torch.zeros(terms, dtype=torch.long))
        self.register_buffer("term_weights", torch.zeros(terms, lessons))

    def tables(self) -> Correction:
        return Correction(**{name: as_array(table) for name, table in self.named_buffers()})

    def forward(self, logits: Tensor, vectors: Tensor, windows: list[Tensor]) -> Tensor:
        """From the windows' uncorrected logits, their vectors and their tokens, to `[windows, 1]`."""
        lengths = torch.tensor([len(window) for window in windows])
        shares = torch.from_numpy(self.tables().word_shares(as_array(torch.cat(windows)), lengths.numpy()))
        words = shares.new_zeros(len(windows), len(self.bias)).index_add(
            0, torch.repeat_interleave(lengths), shares
        )
        with torch.autocast(vectors.device.type, enabled=False):
            lessons = nn.functional.linear(vectors.to(self.weight), self.weight, self.bias) + words.to(
                self.weight
            )
        corrected = logits
        for changes, fall, guard in zip(lessons.T, self.falls, self.guards, strict=True):
            corrected = stepped(corrected, changes, fall, guard)
        return (corrected - logits)[:, None]


def as_array(values: Tensor) -> Array:
    return (values.float() if values.is_floating_point() else values).numpy(force=True)
