"""The order of bags in an epoch."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch.utils.data import Sampler

from .epochs import EpochBags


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
        self.steps = (math.floor if drop_last else math.ceil)(len(bags) / self.step_size)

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
