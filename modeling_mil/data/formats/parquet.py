"""Parquet to records."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..input_file import InputFile
from .class_names import with_class_names


def parquet_records(file: InputFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the rows of a Parquet file, each with its place."""
    with file.open() as stream:
        table = pq.ParquetFile(stream)
        stored = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        rows = (
            dict(zip(batch.schema.names, row, strict=True))
            for batch in table.iter_batches(4096)
            for row in zip(*map(_values, batch.columns), strict=True)
        )
        named = with_class_names(
            rows, stored.get("info", {}).get("features", {}), file.options.positive_label
        )
        for number, row in enumerate(named, 1):
            yield f"{file.name}, row {number}", row


def _values(column: pa.Array) -> list[Any]:
    try:
        return column.to_pylist()
    except OverflowError:  # a time past the year 9999, which Python has no type for
        return column.cast(pa.int64()).to_pylist()
