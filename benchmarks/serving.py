"""`mil serve` on distinct lines of game chat over loopback: its rate, rude neighbours, and reloads. Linux
only.

The clients run on the same cores as the server.
"""

import argparse
import asyncio
import json
import os
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, cycle, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import modeling_mil

from .history import CHAT, ours, traffic
from .measuring import megabytes, serving

SECONDS = 5
ROUNDS = 5
RELOADS = 10
OURS = [sys.executable, "-m", "modeling_mil", "serve", "--port", "0"]
Answer = tuple[int, float]  # the status, and the seconds
NEIGHBOURS: dict[str, Any] = {
    "330,000 entries": lambda n: [1] * 330_000,
    "1,900 emoji": lambda n: [[f"{n}" + "😀" * 1900]],
    "30 long texts": lambda n: [[f"{n} {number} " + "word " * 6500 for number in range(30)]],
    "the most tokens allowed": lambda n: [[f"{n} {number} " + "word " * 6000 for number in range(10)]],
}


class Load(NamedTuple):
    """What one round of requests measured."""

    rate: float
    clients: int
    waits: str
    failed: int


async def client(port: int, bodies: Iterator[Any], until: float, answers: list[Answer]) -> None:
    """Plain HTTP by hand, since a library's client would cost more than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for given in bodies:
        body = given if isinstance(given, bytes) else encoded(given)
        start = time.perf_counter()
        writer.write(
            b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        answers.append((int(head.split()[1]), time.perf_counter() - start))
        if time.perf_counter() > until:
            break
    writer.close()


def encoded(body: Any) -> bytes:
    """Encode a request's body as compact JSON."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


async def load(port: int, bodies: Iterator[Any], clients: int, seconds: float, beside: Any = None) -> Load:
    """Send requests from some clients at once, and measure the service."""
    answers = list[Answer]()
    start = time.perf_counter()
    other = beside and asyncio.create_task(beside)
    await asyncio.gather(*(client(port, bodies, start + seconds, answers) for _ in range(clients)))
    seconds = time.perf_counter() - start
    if other:
        other.cancel()
        with suppress(asyncio.CancelledError):
            await other
    p50, p99 = 1000 * np.percentile([wait for _, wait in answers], [50, 99])
    failed = sum(status != 200 for status, _ in answers)
    return Load(len(answers) / seconds, clients, f"{p50:.1f} ms | {p99:.0f} ms", failed)


async def reloading(process: int, link: Path, model: str) -> None:
    """The fifth is of a folder that holds no model."""
    for number in range(1, RELOADS + 1):
        link.unlink()
        link.symlink_to(link.parent if number == 5 else model)
        os.kill(process, signal.SIGHUP)
        await asyncio.sleep(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=modeling_mil.starter_path(), help="A model's folder.")
    model = parser.parse_args().model
    chat = traffic(CHAT)
    lines = cycle(chat.text)
    ids = count()

    def bodies(context: int = 0, **more: Any) -> Iterator[Any]:
        while True:
            texts = [next(lines) for _ in range(context + 1)]
            yield {"conversations": [{"id": str(next(ids)), "texts": texts, "context": context}], **more}

    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "current")
        link.symlink_to(model)
        chat[["thread_id", "text"]].to_csv(file := Path(folder, "chat.csv"), index=False)
        command = [*OURS, "--model", str(link), "--queue", f"{folder}/queue.db"]
        with serving(command, MIL_REVIEW_KEY="a key") as (port, process):

            def run(given: Iterator[Any], clients: int, seconds: float = SECONDS, beside: Any = None) -> Load:
                return asyncio.run(load(port, given, clients, seconds, beside))

            def row(name: str, *rounds: Load) -> None:
                best = max(rounds)
                failed = sum(load.failed for load in rounds)
                figures = f"{best.clients} | {best.rate:.0f} | {best.waits} | {megabytes(process):.0f} MB"
                print(f"| {name} | {figures} | {failed} failed |", flush=True)

            row("warming up", run(bodies(), 1, 1))
            # They take turns, since a shared machine's speed wanders.
            in_files = []
            rounds = defaultdict(list)
            for _ in range(ROUNDS):
                in_files.append(ours(file, "--model", str(model))[1])
                rounds["one client"].append(run(bodies(), 1))
                rounds["one line"].append(run(bodies(), 32))
                rounds["with five of context"].append(run(bodies(5), 32))
                rounds["with the queue"].append(run(bodies(queue=True), 32))
            print(f"| from file to file | | {max(in_files):.0f} |")
            for name, loads in rounds.items():
                row(name, *loads)
            row("across ten reloads", run(bodies(), 32, 3 * RELOADS + 3, reloading(process, link, model)))
            for name, make in NEIGHBOURS.items():
                theirs = repeat(encoded({"conversations": make(0)}))
                row(f"beside {name}", run(bodies(), 1, beside=client(port, theirs, np.inf, [])))


if __name__ == "__main__":
    main()
