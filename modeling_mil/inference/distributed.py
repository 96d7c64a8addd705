"""The processes of `accelerate launch`. A lone process imports nothing for them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


class Processes:
    """The processes that `accelerate launch` started, or else this one alone."""

    def __init__(self, use_cpu: bool = False) -> None:
        self.index = 0
        self.count = 1
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            from .with_torch import PartialState, has_accelerator

            self._state = PartialState(cpu=use_cpu or not has_accelerator())
            self.index = self._state.process_index
            self.count = self._state.num_processes

    @property
    def is_main(self) -> bool:
        """Whether this is the process that writes the output."""
        return self.index == 0

    def joined(self, items: list[Item]) -> list[Item]:
        """Join every process's list, in the processes' order."""
        if self.count == 1:
            return items
        from .with_torch import gather_object

        return gather_object(items)

    @contextmanager
    def main_first(self) -> Iterator[None]:
        """Have the main process run the block before the others do."""
        if self.count == 1:
            yield
        else:
            with self._state.main_process_first():
                yield
