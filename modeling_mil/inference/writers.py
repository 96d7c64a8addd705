"""Prediction records to JSON Lines, CSV or Parquet."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..data.spreadsheets import write_table
from ..fast_json import json_line
from ..model.prediction import Message, Prediction

Predictions = Iterable[Prediction]
Writer = Callable[[Predictions, Path], None]

ROW_GROUP_MESSAGES = 8192
# With their Arrow types.
BAG_FIELDS = {"id": "string", "score": "float64", "flagged": "bool"}
INSTANCE_FIELDS = {
    "text": "string",
    "score": "float64",
    "flagged": "bool",
    "id": "string",
    "author": "string",
    "time": "string",
    "start": "int64",
    "end": "int64",
}


def print_jsonl(predictions: Predictions) -> None:
    """Write a line of JSON for each bag to standard output."""
    sys.stdout.buffer.writelines(map(json_line, predictions))


def write_jsonl(predictions: Predictions, path: Path) -> None:
    """Write a line of JSON for each bag."""
    with path.open("wb") as file:
        file.writelines(map(json_line, predictions))


def write_csv(predictions: Predictions, path: Path) -> None:
    """Write a row for each message."""
    first, predictions = _first_message(predictions)
    categories = list(first.get("categories", {}))
    in_json = [name for name in ("category_flags", "highlights", "screened") if name in first] + [
        "flagged_by"
    ]

    def cells(bag: Prediction, message: Message) -> list[Any]:
        return [
            *map(bag.get, BAG_FIELDS),
            *map(message.get, INSTANCE_FIELDS),
            bag.get("model"),
            *(message["categories"][name] for name in categories),
            *(_json_cell(message.get(name)) for name in in_json),
        ]

    names = ["instance_id" if name == "id" else name for name in INSTANCE_FIELDS]
    header = [*(f"bag_{name}" for name in BAG_FIELDS), *names, "model", *categories, *in_json]
    write_table(path, header, (cells(bag, message) for bag in predictions for message in bag["instances"]))


def _json_cell(value: Any) -> str:
    return "[]" if value == [] else json.dumps(value, ensure_ascii=False)


def write_parquet(predictions: Predictions, path: Path) -> None:
    """Write a row for each bag, as in JSON Lines."""
    import pyarrow as pa  # slow to import, and large
    import pyarrow.parquet as pq

    first, predictions = _first_message(predictions)
    fields: dict[str, Any] = INSTANCE_FIELDS | {"flagged_by": pa.list_(pa.string())}
    if "categories" in first:
        fields["categories"] = pa.struct(dict.fromkeys(first["categories"], "float64"))
        fields["category_flags"] = pa.list_(pa.string())
    if "highlights" in first:
        fields["highlights"] = pa.list_(pa.struct({"start": "int64", "end": "int64", "score": "float64"}))
    if "screened" in first:
        fields["screened"] = "bool"
    policy = pa.struct({"threshold": "float64", "bag_threshold": "float64", "consistent_flags": "bool"})
    schema = pa.schema(
        BAG_FIELDS
        | {
            "instances": pa.list_(pa.struct(fields)),
            "model": "string",
            "model_policy": policy,
            "threshold": "float64",
        }
    )
    with pq.ParquetWriter(path, schema) as writer:
        for group in _row_groups(predictions):
            try:
                table = pa.Table.from_pylist(group, schema)
            except UnicodeEncodeError:  # half an emoji has no UTF-8
                table = pa.Table.from_pylist(_encodable(group), schema)
            writer.write_table(table)


def _row_groups(predictions: Predictions) -> Iterator[list[Prediction]]:
    group = []
    messages = 0
    for bag in predictions:
        group.append(bag)
        messages += len(bag["instances"])
        if messages >= ROW_GROUP_MESSAGES:
            yield group
            group = []
            messages = 0
    if group:
        yield group


def _first_message(predictions: Predictions) -> tuple[Message, Predictions]:
    """Peek at the first message, whose keys all the others share. Also gives back all the predictions."""
    rest = iter(predictions)
    first = list(islice(rest, 1))
    blank = Message(text="", score=0, flagged=False, flagged_by=[])
    return first[0]["instances"][0] if first else blank, chain(first, rest)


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
