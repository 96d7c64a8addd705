"""Self-attention over texts that lie end to end in one matrix."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .bag_layout import at_least_fp32
from .dropout import drop

SHORTEST_SHARE = 0.75  # of its group's longest text; a shorter one starts a new group


class Groups(NamedTuple):
    """Texts of similar length side by side, each group padded to its longest."""

    real: list[Tensor]  # for each group, [texts, length]
    from_tokens: Tensor  # for each place in the groups, its token's row
    to_tokens: Tensor  # for each token, its place in the groups

    @classmethod
    def of(cls, lengths: list[int], device: torch.device) -> "Groups":
        """Group texts of these lengths."""
        sizes = torch.tensor(lengths)
        counts = _group_sizes(lengths)
        masks = []
        rows = []
        for group_sizes, starts in zip(
            sizes.split(counts), (sizes.cumsum(0) - sizes).split(counts), strict=True
        ):
            steps = torch.arange(int(group_sizes.max()))
            masks.append(steps < group_sizes[:, None])
            rows.append((starts[:, None] + steps * masks[-1]).flatten())
        places = torch.cat([mask.flatten() for mask in masks]).nonzero()[:, 0]
        return cls([mask.to(device) for mask in masks], torch.cat(rows).to(device), places.to(device))

    def blocks(self, flat: Tensor) -> list[Tensor]:
        """Give one `[texts, heads, length, head width]` block per group."""
        parts = flat.index_select(0, self.from_tokens).split([real.numel() for real in self.real])
        return [p.unflatten(0, real.shape).transpose(1, 2) for real, p in zip(self.real, parts, strict=True)]


class PackedTexts:
    """Where each text's tokens are in a flat `[tokens, width]` matrix.

    A GPU attends over that matrix as it is. Elsewhere attention takes the texts in groups of similar
    length, so it is fastest when the longest come first.
    """

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        self.sizes = lengths
        self.device = device
        sizes = torch.tensor(lengths)
        bounds = F.pad(sizes.cumsum(0), (1, 0))
        text_index = torch.repeat_interleave(sizes)
        positions = torch.arange(len(text_index)) - bounds[text_index]
        self.bounds, self.text_index, self.positions = (
            index.to(device, non_blocking=True) for index in (bounds.int(), text_index, positions)
        )
        self.starts = self.bounds[:-1]

    @cached_property
    def groups(self) -> Groups:
        """The texts in groups of similar length."""
        return Groups.of(self.sizes, self.device)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: float, reach: int | None = None
    ) -> Tensor:
        """Attend within each text: `[tokens, heads, head width]` to `[tokens, width]`.

        A query with one row per text stands for the first tokens, and gives one row per text. With `reach`, a
        token sees only that many tokens to each side.
        """
        first_only = len(query) != len(key)
        # The kernel would take a lone query for its text's last token, and reach from there.
        if _has_varlen_kernel(query) and not (first_only and reach):
            return self._attend_varlen(query, key, value, dropout, reach)
        groups = self.groups
        if first_only:
            queries = [q[:, :, None] for q in query.split([len(real) for real in groups.real])]
        else:
            queries = groups.blocks(query)
        outputs = []
        for real, q, k, v in zip(groups.real, queries, groups.blocks(key), groups.blocks(value), strict=True):
            visible = real[:, None, None, :]
            if reach is not None and real.shape[1] > reach:
                steps = torch.arange(real.shape[1], device=q.device)
                distance = (steps[: q.shape[2], None] - steps).abs()
                # A pad token sees itself, or its softmax would be over nothing.
                visible = (visible & (distance <= reach)) | (distance == 0)
            outputs.append(_attention(q, k, v, visible, dropout).transpose(1, 2).flatten(2).flatten(0, 1))
        joined = torch.cat(outputs)
        return joined if first_only else joined.index_select(0, groups.to_tokens)

    def mean(self, hidden: Tensor) -> Tensor:
        """Give each text's mean token: `[tokens, width]` to `[texts, width]`, summed in at least fp32."""
        hidden = hidden.to(at_least_fp32(hidden))
        totals = hidden.new_zeros(len(self.sizes), hidden.shape[1])
        return totals.index_add(0, self.text_index, hidden) / self.bounds.diff()[:, None]

    def _attend_varlen(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: float, reach: int | None
    ) -> Tensor:
        query_bounds = self.bounds
        longest_query = max(self.sizes)
        if len(query) != len(key):
            query_bounds = torch.arange(len(query) + 1, device=self.device).int()
            longest_query = 1
        # The kernel behind `varlen_attn`, which does not pass dropout on.
        output, *_ = torch.ops.aten._flash_attention_forward(
            *(query, key, value, query_bounds, self.bounds, longest_query, max(self.sizes)),
            dropout_p=dropout,
            is_causal=False,
            return_debug_mask=False,
            window_size_left=reach,
            window_size_right=reach,
        )
        return output.flatten(1)


def _has_varlen_kernel(heads: Tensor) -> bool:
    return (
        heads.is_cuda
        and heads.dtype in (torch.bfloat16, torch.float16)
        and heads.shape[-1] in range(8, 129, 8)
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(heads.device) >= (8, 0)
    )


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
    return drop((scores + torch.where(visible, 0, -torch.inf).to(scores.dtype)).softmax(-1), dropout) @ value
