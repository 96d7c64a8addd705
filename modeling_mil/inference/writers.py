"""Prediction records to JSON Lines, CSV or Parquet."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Predictions = Iterable[dict[str, Any]]
Writer = Callable[[Predictions, Path], None]

INSTANCE_FIELDS = {
    "text": pa.string(),
    "score": pa.float64(),
    "flagged": pa.bool_(),
    "id": pa.string(),
    "author": pa.string(),
    "time": pa.string(),
    "start": pa.int64(),
    "end": pa.int64(),
}
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "score": pa.float64(),
        "flagged": pa.bool_(),
        "instances": pa.list_(pa.struct(INSTANCE_FIELDS)),
    }
)
FORMULA_STARTS = ("=", "+", "-", "@")


def json_line(prediction: dict[str, Any]) -> bytes:
    # Half an emoji has no UTF-8, and becomes the JSON escape that it came from.
    line = json.dumps(prediction, ensure_ascii=False).encode("utf-8", "backslashreplace")
    # Some readers of lines break at these too.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator.encode(), json.dumps(separator)[1:-1].encode())
    return line + b"\n"


def write_jsonl(predictions: Predictions, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(map(json_line, predictions))


def write_csv(predictions: Predictions, path: Path) -> None:
    """A row per message. The byte order mark tells Excel that it is UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        names = ["instance_id" if name == "id" else name for name in INSTANCE_FIELDS]
        writer.writerow(["bag_id", "bag_score", "bag_flagged", *names])
        for bag in predictions:
            for instance in bag["instances"]:
                cells = [bag["id"], bag["score"], bag["flagged"], *map(instance.get, INSTANCE_FIELDS)]
                writer.writerow(map(_inert, cells))


def write_parquet(predictions: Predictions, path: Path) -> None:
    """A row per bag, as in JSON Lines."""
    rows: Iterator[Any] = map(_encodable, predictions)
    with pq.ParquetWriter(path, SCHEMA) as writer:
        while group := list(islice(rows, 2048)):
            writer.write_table(pa.Table.from_pylist(group, SCHEMA))


def _inert(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _encodable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_encodable(inner) for inner in value]
    return value.encode("utf-8", "backslashreplace").decode("utf-8") if isinstance(value, str) else value


WRITERS: dict[str, Writer] = {
    ".jsonl": write_jsonl,
    ".csv": write_csv,
    ".parquet": write_parquet,
}
