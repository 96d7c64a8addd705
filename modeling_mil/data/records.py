"""Any file to flat records, each with the place that it came from."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import InputError
from .columns import USUAL_NAMES, plain
from .files import InputFile
from .tables import has_header, table_records

Record = tuple[str, dict[str, Any]]
LIST_COLUMNS = {"texts", "messages", "instancelabels", "instanceids", "instanceauthors", "instancetimes"}
BAG_NAMES = " ".join(USUAL_NAMES["bag"][:2]).split()
# Numbers stay as they were typed, since `1e3` and `1.10` may be ids.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str)


def file_records(file: InputFile) -> Iterator[Record]:
    try:
        for where, record in _raw_records(file):
            yield where, flatten(record, where)
    except (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{file.name} can't be read ({error}). Copy or export it again.") from error


def flatten(record: Any, where: str) -> dict[str, Any]:
    """Nested keys become dotted paths, and a list of objects becomes a list for each key."""
    if isinstance(record, list):
        record = {"texts": record}
    if not isinstance(record, Mapping):
        raise InputError(f'{where}: not a record. Write {{"texts": ["first text", "second text"]}}.')
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            flat |= {f"{key}.{name}": inner for name, inner in flatten(value, where).items()}
        elif _holds_objects(value):
            items = [flatten(item, where) for item in value]
            names = dict.fromkeys(name for item in items for name in item)
            flat |= {f"{key}.{name}": [item.get(name) for item in items] for name in names}
        else:
            flat[str(key)] = value
    return flat


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, Mapping) for item in value)


def _raw_records(file: InputFile) -> Iterator[tuple[str, Any]]:
    kind = file.format
    if kind == "parquet":
        return _parquet_records(file)
    if kind in ("json", "jsonl") and _is_json_lines(file):
        lines = enumerate(file.lines(), 1)
        return ((f"{file.name}, line {n}", _parse(line, file, n)) for n, line in lines if line.strip())
    if kind in ("json", "jsonl"):
        return _json_records(file)
    if kind == "txt" and (file.in_folder or file.options.file_per_bag) and not has_header(file):
        return _plain_text_records(file)
    return ((where, _with_lists(record, where)) for where, record in table_records(file))


def _parquet_records(file: InputFile) -> Iterator[Record]:
    import pyarrow as pa  # slow to import, and large
    import pyarrow.parquet as pq

    try:
        with file.open() as stream:
            rows = (row for batch in pq.ParquetFile(stream).iter_batches(4096) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{file.name}, row {number}", row
    except pa.ArrowException as error:
        raise OSError(error) from error


def _plain_text_records(file: InputFile) -> Iterator[Record]:
    if file.options.split_sentences:
        yield file.name, {"id": file.stem, "text": "".join(file.lines())}
    else:
        yield file.name, {"id": file.stem, "texts": [t.rstrip("\r\n") for t in file.lines() if t.strip()]}


def _is_json_lines(file: InputFile) -> bool:
    """Either suffix is found on either kind of file."""
    lines = (line for line in file.lines() if line.strip())
    first = next(lines, "")
    if file.format == "jsonl" and not first.lstrip().startswith("["):
        return True
    try:
        DECODER.decode(first)
        next(lines)
    except (json.JSONDecodeError, StopIteration):
        return False
    return True


def _json_records(file: InputFile) -> Iterator[tuple[str, Any]]:
    document = _parse("".join(file.lines()), file, 1)
    if isinstance(document, dict):
        # {"data": [...]} wraps the rows, unless they are plainly the messages of this one bag.
        lists = [value for value in document.values() if _holds_objects(value)]
        document = lists[0] if len(lists) == 1 and _are_rows(lists[0], file) else [document]
    elif not isinstance(document, list) or any(isinstance(item, str) for item in document):
        document = [document]
    for number, record in enumerate(document, 1):
        yield f"{file.name}, record {number}", record


def _are_rows(items: list[Any], file: InputFile) -> bool:
    if "." in (asked := file.options.text_column or ""):
        return asked in flatten(items[0], file.name)
    names = [*BAG_NAMES, plain(file.options.bag_column or "")]
    return any(plain(key) in names or isinstance(value, list) for key, value in items[0].items())


def _parse(text: str, file: InputFile, first_line: int) -> Any:
    try:
        return DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}, column "
            f"{error.colno}). Mend the line, or remove it."
        ) from error
    except RecursionError as error:
        raise InputError(f"{file.name}, line {first_line}: nested too deeply. Flatten it.") from error


def _with_lists(record: dict[str, Any], where: str) -> dict[str, Any]:
    """In a table, a list is JSON inside a cell."""
    for name, cell in record.items():
        if plain(name) in LIST_COLUMNS and cell.startswith("[") and cell.endswith("]"):
            try:
                record[name] = DECODER.decode(cell)
            except json.JSONDecodeError as error:
                raise InputError(
                    f'{where}: {name!r} is not a JSON list like ["first", "second"]. Write it so, or '
                    "give each message a row, under the column name `text`."
                ) from error
    return record
