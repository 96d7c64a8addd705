"""Predictions kept as they are made, so that a killed run can go on."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .writers import json_line


class Journal:
    """A hidden JSON Lines file beside the output. Its first line names the input and the model."""

    def __init__(self, output: Path, fingerprint: str) -> None:
        self.path = output.with_name(f".{output.name}.partial")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        header = f"{fingerprint}\n".encode()
        self.done = 0
        with self.path.open("a+b") as file:
            file.seek(0)
            kept = len(header) if file.readline() == header else 0
            while kept and (line := file.readline()).endswith(b"\n"):
                kept += len(line)
                self.done += 1
            file.truncate(kept)
            if not kept:
                file.write(header)

    def extend(self, predictions: Iterable[dict[str, Any]]) -> None:
        with self.path.open("ab") as file:
            for prediction in predictions:
                file.write(json_line(prediction))
                file.flush()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with self.path.open("rb") as file:
            next(file)
            yield from map(json.loads, file)
