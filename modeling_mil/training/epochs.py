"""Which bags an epoch and a validation take, when clear bags swamp offensive ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SWAMPING_RATIO = 4  # clear bags to each offensive one
LIKE_SIZE = 1.25  # sizes within this factor are alike
VALIDATION_RATIO = 10  # clear bags that a thinned validation keeps
VALIDATION_LEAST = 1000


class EpochBags:
    """Every bag. Or, when clear ones swamp, each offensive bag and a fresh clear one of like size."""

    def __init__(
        self,
        labels: Sequence[int],
        sizes: Sequence[int],
        seed: int,
        may_sample: bool = True,
        pinned: Sequence[int] = (),
    ) -> None:
        """`pinned` bags are in every epoch."""
        self.seed = seed
        self.sizes = np.array(sizes)
        self.offensive, clear = (np.flatnonzero(np.array(labels) == label) for label in (1, 0))
        self.pinned = np.intersect1d(clear, np.array(pinned, dtype=int))
        clear = np.setdiff1d(clear, self.pinned)
        self.clear = clear[np.argsort(self.sizes[clear], kind="stable")]
        self.sampled = may_sample and 0 < SWAMPING_RATIO * len(self.offensive) < len(clear)

    def __len__(self) -> int:
        return 2 * len(self.offensive) + len(self.pinned) if self.sampled else len(self.sizes)

    def of_epoch(self, epoch: int) -> NDArray[np.int64]:
        """Give the indices of an epoch's bags, shuffled. They depend on the seed and the epoch alone."""
        rng = np.random.default_rng([self.seed, epoch])
        if not self.sampled:
            return rng.permutation(len(self.sizes))
        wanted = self.sizes[self.offensive]
        sizes = self.sizes[self.clear]
        low = np.searchsorted(sizes, wanted / LIKE_SIZE)
        high = np.searchsorted(sizes, wanted * LIKE_SIZE, side="right")
        # Where few are alike, take the nearest, so that one bag is not drawn again and again.
        rivals = np.searchsorted(np.sort(wanted), wanted * LIKE_SIZE, side="right")
        rivals -= np.searchsorted(np.sort(wanted), wanted / LIKE_SIZE)
        short = np.maximum(rivals - (high - low), 0)
        drawn = rng.integers(np.maximum(low - short, 0), np.minimum(high + short, len(sizes)))
        return rng.permutation(np.concatenate([self.offensive, self.clear[drawn], self.pinned]))


def thin_validation(labels: Sequence[int]) -> tuple[list[int], int]:
    """Give the bags to score, and how many clear bags each clear one among them stands for."""
    offensive, clear = (np.flatnonzero(np.array(labels) == label) for label in (1, 0))
    stride = max(len(clear) // max(VALIDATION_RATIO * len(offensive), VALIDATION_LEAST), 1)
    kept = np.random.default_rng(0).permutation(clear)[::stride]
    return sorted([*offensive.tolist(), *kept.tolist()]), stride
