"""Predictions kept as they are made, so that a killed run can go on."""

import hashlib
from collections.abc import Generator, Iterable, Iterator
from itertools import islice
from pathlib import Path

from ..fast_json import from_json, json_line
from ..model.prediction import Prediction


class Journal:
    """A hidden JSON Lines file beside the output.

    Its first line names the run: its input, model and flags. A journal of any other run is started afresh.
    """

    def __init__(self, output: Path, run: str) -> None:
        self.path = output.with_name(f".{output.name}.partial")
        self.header = f"{hashlib.sha256(run.encode()).hexdigest()}\n".encode()
        self.done = 0  # predictions
        self.size = 0  # bytes, without a last line that a kill cut short
        if self.path.exists():
            with self.path.open("rb") as file:
                self.size = len(self.header) if file.readline() == self.header else 0
                while self.size and (line := file.readline()).endswith(b"\n"):
                    self.size += len(line)
                    self.done += 1

    def continued_by(self, predictions: Iterable[Prediction]) -> Generator[Prediction, None, None]:
        """Yield the predictions that the journal holds, and then the new ones, each once it is kept."""
        yield from self
        try:
            with self.path.open("ab") as file:
                file.truncate(self.size)
                file.write(b"" if self.size else self.header)
                for prediction in predictions:
                    file.write(json_line(prediction))
                    self.done += 1
                    yield prediction
        except BaseException:
            if not self.done:
                self.path.unlink(missing_ok=True)
            raise

    def __iter__(self) -> Iterator[Prediction]:
        if self.done:
            with self.path.open("rb") as file:
                yield from map(from_json, islice(file, 1, 1 + self.done))
