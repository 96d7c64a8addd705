"""Which bags an epoch and a validation take, and in which order."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Sampler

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


class BalancedSampler(Sampler[int]):
    """Deals each step's bags into batches that cost about the same.

    The bags of a step depend only on the seed, the epoch and the step's size. So a resumed run, or
    one with more processes, takes the same steps. The last step is filled from the epoch's first.
    """

    def __init__(
        self,
        bags: EpochBags,
        costs: Sequence[int],
        batch_size: int,
        batches_per_step: int,
        epoch: Callable[[], int],
        drop_last: bool = False,
    ) -> None:
        self.bags = bags
        self.costs = costs
        self.epoch = epoch
        self.batch_size = batch_size
        self.batches_per_step = batches_per_step
        self.step_size = batch_size * batches_per_step
        self.steps = len(bags) // self.step_size if drop_last else math.ceil(len(bags) / self.step_size)

    def __len__(self) -> int:
        return self.steps * self.step_size

    def __iter__(self) -> Iterator[int]:
        for step in np.resize(self.bags.of_epoch(self.epoch()), (self.steps, self.step_size)):
            for batch in self._deal(step.tolist()):
                yield from batch

    def _deal(self, bags: list[int]) -> list[list[int]]:
        batches: list[list[int]] = [[] for _ in range(self.batches_per_step)]
        loads = [0] * self.batches_per_step
        for bag in sorted(bags, key=lambda bag: -self.costs[bag]):
            with_room = (n for n, batch in enumerate(batches) if len(batch) < self.batch_size)
            lightest = min(with_room, key=loads.__getitem__)
            batches[lightest].append(bag)
            loads[lightest] += self.costs[bag]
        return batches
