"""Time and memory of reading a Discord export and a Reddit dump, at 200,000 and 2 million messages.

Linux only.
"""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from xopen import xopen

from .measuring import measured

SIZES = (200_000, 2_000_000)
WORDS = "nice shot you clown see the game today good team play well that was close again later thanks".split()  # noqa: SIM905
READ = """
import sys
from modeling_mil.data.options import ReadOptions
from modeling_mil.data.reading import open_bags
bags = open_bags(sys.argv[1], ReadOptions(split_every=50 if sys.argv[1].endswith("json") else None))
assert sum(len(bag["texts"]) for bag in bags) == int(sys.argv[2])
"""


def texts(count: int) -> Iterator[tuple[int, str]]:
    """Make up the messages' texts."""
    rng = random.Random(0)
    return ((number, f"{' '.join(rng.choices(WORDS, k=8))} {number}") for number in range(count))


def write_discord(path: Path, count: int) -> None:
    """Write a made-up export of DiscordChatExporter."""
    common = {
        "type": "Default",
        "timestamp": "2025-02-20T10:30:00+00:00",
        "author": {"name": "ann", "isBot": False},
    }
    with path.open("w", encoding="utf-8") as file:
        file.write('{"guild": {"id": "1"}, "channel": {"id": "2"}, "messages": [')
        for number, text in texts(count):
            file.write(("," if number else "") + json.dumps(common | {"id": str(number), "content": text}))
        file.write("]}")


def write_reddit(path: Path, count: int) -> None:
    """Threads of 20, interleaved."""
    common = {"author": "ann", "parent_id": "t1_a", "created_utc": 1740047400}
    with xopen(path, "wt", threads=0) as file:
        for number, text in texts(count):
            print(
                json.dumps(
                    common | {"id": str(number), "link_id": f"t3_{number % (count // 20)}", "body": text}
                ),
                file=file,
            )


def main() -> None:
    for title, name, write in (
        ("Discord", "chat.json", write_discord),
        ("Reddit", "RC_2025-02.zst", write_reddit),
    ):
        found = []
        for count in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, name), count)
                found.append(measured([sys.executable, "-c", READ, str(path), str(count)]))
        (short, small), (long, large) = found
        print(
            f"| {title} | {short:.0f} s, {small:.0f} MB | {long:.0f} s, {large:.0f} MB | "
            f"{long / short:.1f} and {large / small:.2f} times |",
            flush=True,
        )


if __name__ == "__main__":
    main()
