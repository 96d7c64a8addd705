"""Running a command for its time and its memory. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


def measured(command: Sequence[str]) -> tuple[float, float]:
    """Its seconds, and its peak megabytes.

    Call it from a small process: a child starts with its parent's peak.
    """
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def megabytes(process: int) -> float:
    """Give the memory that a process holds now."""
    status = Path(f"/proc/{process}/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(command: Sequence[str], **environment: str) -> Iterator[tuple[int, int]]:
    """The port and the process of a server on loopback, which says where it listens."""
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            lines = process.stderr or ()
            yield (
                int(next(port for line in lines for port in re.findall(r"127\.0\.0\.1:(\d+)", line))),
                process.pid,
            )
        finally:
            process.terminate()


if __name__ == "__main__":
    print(list(measured(sys.argv[1:])))
