"""Contenders take the same rounds in turn, each in its own process, so that all meet the same machine."""

import multiprocessing
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

Turn = Callable[[], None]  # ends a round, and waits for the next
Contender = Callable[[Turn], None]


class Timing(NamedTuple):
    """What was measured of one contender."""

    start_up: float  # from a new process to the end of the first round
    rounds: list[float]  # the later ones
    gigabytes: float


def take_turns(contenders: dict[str, Contender], rounds: int) -> dict[str, Timing]:
    """Run each contender in a process of its own, a round at a time, so that they share the same noise."""
    context = multiprocessing.get_context("spawn")
    pipes: dict[str, Any] = {}
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    peaks = {}
    for _ in range(rounds):
        for name, contender in contenders.items():
            start = time.perf_counter()
            if name in pipes:
                pipes[name].send(True)
            else:
                pipes[name], theirs = context.Pipe()
                context.Process(target=_work, args=(contender, theirs), daemon=True).start()
                theirs.close()
            peaks[name] = pipes[name].recv()
            seconds[name].append(time.perf_counter() - start)
    for pipe in pipes.values():
        pipe.send(False)
    return {name: Timing(times[0], times[1:], peaks[name]) for name, times in seconds.items()}


def _work(contender: Contender, pipe: Any) -> None:
    def turn() -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            pipe.send(torch.cuda.max_memory_allocated() / 1e9)
        else:
            pipe.send(_peak_gigabytes())
        if not pipe.recv():
            raise SystemExit

    contender(turn)


def _peak_gigabytes() -> float:
    """Linux's own count. `getrusage` would start from the parent's peak."""
    status = Path("/proc/self/status").read_text(encoding="utf-8").splitlines()
    return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e9
