"""Reductions over the instances of each bag."""

import torch
from torch import Tensor

IGNORE = -100  # a pad instance or an unknown label, as Trainer pads


class BagLayout:
    """Says which bag each row of a flat `[instances, width]` tensor belongs to.

    Heads keep instances flat, so none of their layers sees padding.
    """

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask  # [bags, most instances], true for the real ones
        self.bag_index, self.place = mask.nonzero(as_tuple=True)
        self.sizes = mask.sum(1)

    @classmethod
    def of_sizes(cls, sizes: list[int], device: torch.device | None = None) -> "BagLayout":
        """Lay out bags of these sizes."""
        return cls(torch.arange(max(sizes), device=device) < torch.tensor(sizes, device=device)[:, None])

    @classmethod
    def of_singles(cls, vectors: Tensor) -> "BagLayout":
        """Put every instance in a bag of its own."""
        return cls(torch.ones(len(vectors), 1, dtype=torch.bool, device=vectors.device))

    def pad(self, values: Tensor, fill: float) -> Tensor:
        """Pad `[instances, width]` to `[bags, most instances, width]`."""
        block = values.new_full((*self.mask.shape, values.shape[1]), fill)
        return block.index_put((self.bag_index, self.place), values)

    def spread(self, bag_values: Tensor) -> Tensor:
        """Spread `[bags, width]` to `[instances, width]`: each instance gets its bag's value."""
        return bag_values.index_select(0, self.bag_index)

    def sum(self, values: Tensor) -> Tensor:
        """Sum `[instances, width]` to `[bags, width]`, as are `mean`, `max` and `logsumexp`."""
        totals = values.new_zeros(len(self.mask), values.shape[1], dtype=at_least_fp32(values))
        return totals.index_add(0, self.bag_index, values.to(totals.dtype)).to(values.dtype)

    def mean(self, values: Tensor) -> Tensor:
        """Average over each bag's instances."""
        return self.sum(values) / self.sizes[:, None]

    def max(self, values: Tensor) -> Tensor:
        """Take the highest of each bag's instances."""
        return self.pad(values, -torch.inf).amax(1)

    def logsumexp(self, values: Tensor) -> Tensor:
        """Take the log of the sum of exponentials over each bag's instances."""
        return self.pad(values, -torch.inf).logsumexp(1)

    def log_softmax(self, values: Tensor) -> Tensor:
        """Give the log of each instance's share of its bag: `[instances, width]` in and out."""
        return self.pad(values, -torch.inf).log_softmax(1)[self.bag_index, self.place]


def at_least_fp32(values: Tensor) -> torch.dtype:
    """Give the type to sum these values in."""
    # A running sum in bf16 stops growing after a few hundred terms.
    return torch.promote_types(values.dtype, torch.float32)
