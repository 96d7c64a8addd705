"""Keeping torch to the cores that other jobs leave free.

Its threads share each operator, so all of them wait when one loses its core. Fewer threads are then faster.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil

INTERVAL = 1.0  # seconds; the system's clock ticks are too coarse for less


@contextmanager
def following_free_cores() -> Iterator[Callable[[], None]]:
    """Gives a function to call between steps. A number of threads that the user has set is left alone."""
    torch = sys.modules.get("torch")
    if torch is None or os.environ.get("OMP_NUM_THREADS"):
        yield lambda: None
        return
    most, last = torch.get_num_threads(), _clocks()

    def follow() -> None:
        nonlocal last
        now = _clocks()
        elapsed, available = now[0] - last[0], now[1] - last[1]
        if elapsed >= INTERVAL:
            torch.set_num_threads(max(1, min(round(available / elapsed), most)))
            last = now

    try:
        yield follow
    finally:
        torch.set_num_threads(most)


def _clocks() -> tuple[float, float]:
    """The time, and the seconds of processor that this process had or that nobody wanted."""
    return time.monotonic(), time.process_time() + psutil.cpu_times().idle
