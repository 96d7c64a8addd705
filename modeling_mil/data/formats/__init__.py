"""Any table or JSON file to flat records, each with the place that it came from."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ...errors import InputError
from ..columns import plain
from ..input_file import InputFile
from .flattening import flat_records
from .json_files import DECODER, JsonFile, json_records
from .tables import has_header, table_records

Record = tuple[str, dict[str, Any]]
LIST_COLUMNS = {"texts", "messages", "instancelabels", "instanceids", "instanceauthors", "instancetimes"}
HIVE_GAP = "__HIVE_DEFAULT_PARTITION__"


def file_records(file: InputFile) -> Iterator[Record]:
    """Yield a file's flat records, each with its place.

    Folders named `key=value`, as Hive and Spark write them, are columns.
    """
    pairs = (unquote(part).partition("=") for part in file.relative.parts[:-1] if "=" in part)
    partitions = {key: None if value == HIVE_GAP else value for key, _, value in pairs}
    with file.readable():
        for where, record in _raw_records(file):
            for flat in flat_records(record, where, file.options):
                yield where, partitions | flat if partitions else flat


def _raw_records(file: InputFile) -> Iterator[tuple[str, Any]]:
    if file.format == "parquet":
        from .parquet import parquet_records  # pyarrow is slow to import, and large

        return parquet_records(file)
    if file.format in ("json", "jsonl"):
        return json_records(JsonFile(file))
    if file.format == "txt" and (file.in_folder or file.options.file_per_bag) and not has_header(file):
        return _plain_text_records(file)
    return _with_lists(table_records(file))


def _plain_text_records(file: InputFile) -> Iterator[Record]:
    if file.options.split_sentences:
        yield file.name, {"id": file.stem, "text": "".join(file.lines())}
    else:
        yield file.name, {"id": file.stem, "texts": [t.rstrip("\r\n") for t in file.lines() if t.strip()]}


def _with_lists(records: Iterator[Record]) -> Iterator[Record]:
    """Parse the cells that hold a list, which a table stores as JSON."""
    columns: list[str] = []
    width = 0
    for where, record in records:
        if len(record) > width:
            columns = [name for name in record if plain(name) in LIST_COLUMNS]
            width = len(record)
        for name in columns:
            if (cell := record.get(name, "")).startswith("[") and cell.endswith("]"):
                try:
                    record[name] = DECODER.decode(cell)
                except (ValueError, RecursionError) as error:
                    raise InputError(
                        f'{where}: {name!r} is not a JSON list like ["first", "second"]. Write it so, or '
                        "give each message a row, under the column name `text`."
                    ) from error
        yield where, record
