"""`mil serve` beside Detoxify's model, on distinct lines of game chat over loopback. Linux only.

The clients run on the same cores as the servers.
"""

import asyncio
import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from experiments.platforms import game_chat

from .measuring import megabytes, serving

SECONDS, FLOOD = 8, 100_000
OURS = [sys.executable, "-m", "modeling_mil", "serve", "--port", "0"]
SERVERS = {"Detoxify's model": [sys.executable, "-m", "benchmarks.detoxify_server"], "**`mil serve`**": OURS}
Answer = tuple[int, float]  # the status, and the seconds


async def client(port: int, inputs: Iterator[str | list[str]], until: float, answers: list[Answer]) -> None:
    """Plain HTTP by hand, since a library's client would cost more than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for given in inputs:
        body, start = json.dumps({"input": given}).encode(), time.perf_counter()
        writer.write(
            b"POST /v1/moderations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        answers.append((int(head.split()[1]), time.perf_counter() - start))
        if time.perf_counter() > until:
            break
    writer.close()


async def load(
    port: int, inputs: Iterator[str | list[str]], clients: int, seconds: float
) -> tuple[list[Answer], float]:
    answers: list[Answer] = []
    start = time.perf_counter()
    await asyncio.gather(*(client(port, inputs, start + seconds, answers) for _ in range(clients)))
    return answers, time.perf_counter() - start


def main() -> None:
    lines = list(game_chat().text.sample(frac=1, random_state=0))
    for name, command in SERVERS.items():
        texts = cycle(lines)
        with serving(command) as (port, process):
            asyncio.run(load(port, texts, 1, 1))
            for clients in (1, 32):
                answers, seconds = asyncio.run(load(port, texts, clients, SECONDS))
                assert {status for status, _ in answers} == {200}
                p50, p99 = 1000 * np.percentile([own for _, own in answers], [50, 99])
                print(
                    f"| {name} | {clients} | {len(answers) / seconds:.0f} | {p50:.1f} ms | "
                    f"{p99:.1f} ms | {megabytes(process):.0f} MB |",
                    flush=True,
                )
    # Each request has many lines, so that two cores can offer far more than they can score.
    with serving(OURS) as (port, process):
        for part in range(1, 5):
            requests = (list(islice(texts, 16)) for _ in range(FLOOD // 4))
            statuses = Counter(status for status, _ in asyncio.run(load(port, requests, 200, 600))[0])
            print(
                f"flood, after {part * FLOOD // 4:,} requests: {dict(statuses)}, {megabytes(process):.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
