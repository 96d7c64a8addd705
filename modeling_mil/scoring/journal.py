"""Predictions kept as they are made, so that a killed run can go on."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..model.prediction import Prediction
from .writers import json_line


class Journal:
    """A hidden JSON Lines file beside the output.

    Its first line names the run: its input, model and flags.
    """

    def __init__(self, output: Path, run: str) -> None:
        self.path = output.with_name(f".{output.name}.partial")
        self.header = f"{hashlib.sha256(run.encode()).hexdigest()}\n".encode()
        self.done = self.size = 0
        if self.path.exists():
            with self.path.open("rb") as file:
                self.size = len(self.header) if file.readline() == self.header else 0
                while self.size and (line := file.readline()).endswith(b"\n"):
                    self.size += len(line)
                    self.done += 1

    def extend(self, predictions: Iterable[Prediction]) -> None:
        try:
            with self.path.open("ab") as file:
                file.truncate(self.size)
                file.write(b"" if self.size else self.header)
                for prediction in predictions:
                    file.write(json_line(prediction))
                    self.done += 1
        except BaseException:
            if not self.done:
                self.path.unlink(missing_ok=True)
            raise

    def __iter__(self) -> Iterator[Prediction]:
        with self.path.open("rb") as file:
            next(file)
            yield from map(json.loads, file)
