"""Self-attention over texts that lie end to end in one matrix."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

SHORTEST_SHARE = 0.75  # of its group's longest text; a shorter one starts a new group


class Group(NamedTuple):
    texts: int
    length: int
    real: Tensor  # [texts, length]


class PackedTexts:
    """Where each text's tokens are in a flat `[tokens, width]` matrix.

    Only attention needs texts side by side. It takes them in groups of similar length, so it is
    fastest when the longest come first.
    """

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        sizes = torch.tensor(lengths)
        starts = sizes.cumsum(0) - sizes
        self.lengths, self.starts = sizes.to(device), starts.to(device)
        self.text_index = torch.repeat_interleave(sizes).to(device)
        self.positions = torch.arange(sum(lengths), device=device) - self.starts[self.text_index]

        self.groups: list[Group] = []
        rows, real_rows = [], []
        counts = _group_sizes(lengths)
        for group_sizes, group_starts in zip(sizes.split(counts), starts.split(counts), strict=True):
            steps = torch.arange(int(group_sizes.max()))
            real = steps < group_sizes[:, None]
            self.groups.append(Group(len(real), len(steps), real.to(device)))
            rows.append((group_starts[:, None] + steps * real).flatten())
            real_rows.append(real.flatten())
        self._to_groups = torch.cat(rows).to(device)
        self._from_groups = torch.cat(real_rows).nonzero()[:, 0].to(device)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: float, reach: int | None = None
    ) -> Tensor:
        """Attention within each text, `[tokens, heads, head width]` to `[tokens, width]`.

        A query with one row per text stands for the first tokens, and gives one row per text.
        With `reach`, a token sees only that many tokens to each side.
        """
        first_only = len(query) != len(key)
        if first_only:
            queries = [q[:, :, None] for q in query.split([group.texts for group in self.groups])]
        else:
            queries = self._grouped(query)
        outputs = []
        for group, q, k, v in zip(
            self.groups, queries, self._grouped(key), self._grouped(value), strict=True
        ):
            visible = group.real[:, None, None, :]
            if reach is not None and group.length > reach:
                steps = torch.arange(group.length, device=q.device)
                distance = (steps[: q.shape[2], None] - steps).abs()
                # A pad token sees itself, or its softmax would be over nothing.
                visible = (visible & (distance <= reach)) | (distance == 0)
            outputs.append(_attention(q, k, v, visible, dropout).transpose(1, 2).flatten(2).flatten(0, 1))
        joined = torch.cat(outputs)
        return joined if first_only else joined.index_select(0, self._from_groups)

    def mean(self, hidden: Tensor) -> Tensor:
        """Each text's mean token: `[tokens, width]` to `[texts, width]`."""
        totals = hidden.new_zeros(len(self.lengths), hidden.shape[1])
        return totals.index_add(0, self.text_index, hidden) / self.lengths[:, None]

    def _grouped(self, flat: Tensor) -> list[Tensor]:
        """One `[texts, heads, length, head width]` block per group."""
        blocks = flat.index_select(0, self._to_groups).split([g.texts * g.length for g in self.groups])
        return [
            block.unflatten(0, (group.texts, group.length)).transpose(1, 2)
            for group, block in zip(self.groups, blocks, strict=True)
        ]


def _group_sizes(lengths: list[int]) -> list[int]:
    sizes: list[int] = []
    longest = 0
    for length in lengths:
        if not SHORTEST_SHARE * longest <= length <= longest:
            sizes.append(0)
            longest = length
        sizes[-1] += 1
    return sizes


def _attention(query: Tensor, key: Tensor, value: Tensor, visible: Tensor, dropout: float) -> Tensor:
    if query.device.type == "cuda" or not (query.requires_grad or dropout):
        return F.scaled_dot_product_attention(query, key, value, visible, dropout)
    # On a CPU the fused kernel's backward pass is slower than this, by far in bf16.
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
    return F.dropout(scores.masked_fill_(~visible, -torch.inf).softmax(-1), dropout) @ value
