"""Time a first answer, and `mil --help`, against importing transformers' pipeline. Linux only."""

import statistics
import sys
import tempfile
from pathlib import Path

from .measuring import measured

ROUNDS = 5


def main() -> None:
    mil = str(Path(sys.executable).with_name("mil"))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "one.jsonl")
        file.write_text('{"texts": ["nice shot", "you clown"]}\n', encoding="utf-8")
        commands = {
            "`from transformers import pipeline`": [
                sys.executable,
                "-c",
                "from transformers import pipeline",
            ],
            "`mil predict` on one conversation": [mil, "predict", str(file)],
            "`mil predict --model starter-tiny`, from an empty cache": [
                *("sh", "-c", f'HF_ASSETS_CACHE=$(mktemp -d -p {folder}) exec "$@"', "sh"),
                *(mil, "predict", str(file), "--model", "starter-tiny"),
            ],
            "`mil --help`": [mil, "--help"],
        }
        rounds = [[measured(command) for command in commands.values()] for _ in range(ROUNDS + 1)][1:]
    medians = [
        [statistics.median(values) for values in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    ]
    for name, (seconds, megabytes) in zip(commands, medians, strict=True):
        print(f"| {name} | {seconds:.2f} s | {seconds / medians[0][0]:.3f} | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
