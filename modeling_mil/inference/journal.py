"""Predictions kept as they are made, so that a killed run can go on."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..model.prediction import Prediction


def json_line(prediction: Mapping[str, Any]) -> bytes:
    # Half an emoji has no UTF-8, and becomes the JSON escape that it came from.
    line = json.dumps(prediction, ensure_ascii=False)
    if not line.isascii():  # some readers of lines break at these too
        line = line.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return line.encode("utf-8", "backslashreplace") + b"\n"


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
