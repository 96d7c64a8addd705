"""Reading back what `mil predict` wrote."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..model.prediction import Prediction


@dataclass(frozen=True)
class SavedPredictions:
    """It reads the file anew each time that it is iterated."""

    path: Path

    def __iter__(self) -> Iterator[Prediction]:
        return _predictions(self.path)


def _predictions(path: Path) -> Iterator[Prediction]:
    done = 0
    try:
        for bag in _records(path):
            instances = [_checked(instance, "text") for instance in bag["instances"]]
            if not instances:
                raise ValueError
            yield _checked(bag, "id") | {"instances": instances}
            done += 1
    except OSError as error:
        raise InputError(f"{path} can't be read ({error}). Check the path.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}, record {done + 1}: not a prediction. Give a .jsonl or .parquet file from `mil predict`."
        ) from error


def _records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet as pq  # slow to import, and large

            yield from (row for batch in pq.ParquetFile(file).iter_batches(2048) for row in batch.to_pylist())
        else:
            yield from (json.loads(line) for line in file if line.strip())


def _checked(record: dict[str, Any], name: str) -> Any:
    if not (
        isinstance(record[name], str) and isinstance(record["flagged"], bool) and 0 <= record["score"] <= 1
    ):
        raise ValueError
    return {key: value for key, value in record.items() if value is not None}
