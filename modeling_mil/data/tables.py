"""Delimited text and workbooks to rows of cells, exactly as typed."""

import csv
import datetime
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ..errors import InputError, require_extra
from . import limits
from .columns import header_merit, plain
from .files import InputFile
from .options import ReadOptions

logger = logging.getLogger(__name__)
DELIMITERS = (",", "\t", ";", "|")
HEADER_SEARCH_ROWS = 30

Cells = tuple[str, list[str]]  # where the row is, and what it holds


def table_records(file: InputFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """The rows under the header. Titles above it, and empty rows, are not data."""
    rows = table_cells(file)
    top = list(islice(rows, HEADER_SEARCH_ROWS))
    if not top:
        return
    place = max(range(len(top)), key=lambda place: _merit(top[place][1], file.options))
    header_place, header = top[place]
    if place:
        logger.info(f"{header_place} is the header, and the {place} rows above it are titles.")
    names = [name.strip() for name in header]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{header_place}: two columns are called {repeated[0]!r}. Rename one.")
    width = max(column for column, name in enumerate(names) if name) + 1
    for where, cells in chain(top[place + 1 :], rows):
        if cells == header:
            logger.info(f"{where} repeats the header, and is skipped.")
        elif any(cells[width:]):
            raise InputError(f"{where}: more cells than the header has. Put quotes around each text.")
        else:
            yield where, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def table_cells(file: InputFile) -> Iterator[Cells]:
    rows = _workbook_cells(file) if file.format == "xlsx" else _delimited_cells(file)
    return (row for row in rows if any(cell.strip() for cell in row[1]))


def has_header(file: InputFile) -> bool:
    """Whether a .txt file is a table, and not one message a line."""
    line = next((line for line in file.lines() if line.strip()), "")
    cells = re.split("[,;|\t]", line)
    return header_merit(cells, file.options) >= min(2, len(cells)) or plain(line) == "sep"


def _merit(cells: list[str], options: ReadOptions) -> tuple[int, int]:
    known = header_merit(cells, options)
    return known, sum(map(bool, cells)) if known else 0


def _delimited_cells(file: InputFile) -> Iterator[Cells]:
    csv.field_size_limit(limits.LINE_CHARACTERS)
    top = list(islice(file.lines(), HEADER_SEARCH_ROWS))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', top[0]) if top else None
    dialect: dict[str, Any] = {"delimiter": declared[1] if declared else _find_delimiter(top, file)}
    if dialect["delimiter"] == "\t" and not _quotes_are_balanced(file):
        logger.info(f"{file.name} does not quote its cells: reading quotation marks as text.")
        dialect["quoting"] = csv.QUOTE_NONE
    # Spaces are part of a cell, unless the header shows that every delimiter has one after it.
    header = max(csv.reader(top, **dialect), key=lambda cells: _merit(cells, file.options), default=[])
    spaced = header_merit(header, file.options) > 1 and all(cell.startswith(" ") for cell in header[1:])
    dialect["skipinitialspace"] = spaced
    reader = csv.reader(islice(file.lines(), bool(declared), None), strict=True, **dialect)
    first = line = 1 + bool(declared)
    try:
        for cells in reader:
            yield f"{file.name}, line {line}", cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {line}: {error}. Put quotes around each text, and double those inside it."
        ) from error


def _find_delimiter(top: list[str], file: InputFile) -> str:
    def merit(delimiter: str) -> tuple[int, int]:
        rows = (cells for line in top for cells in csv.reader([line], delimiter=delimiter))
        return max((_merit(cells, file.options) for cells in rows), default=(0, 0))

    return max(("\t", *DELIMITERS) if file.format == "tsv" else DELIMITERS, key=merit)


def _quotes_are_balanced(file: InputFile) -> bool:
    try:
        for _ in csv.reader(file.lines(), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True


def _workbook_cells(file: InputFile) -> Iterator[Cells]:
    openpyxl = require_extra("openpyxl", "xlsx")
    with file.open() as stream:
        sheet = _choose_sheet(openpyxl.load_workbook(stream, read_only=True, data_only=True), file)
        sheet.reset_dimensions()  # some writers understate them, which would drop rows
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield f"{file.name}, row {number}", [_shown(cell) for cell in row]


def _choose_sheet(workbook: Any, file: InputFile) -> Any:
    def is_table(sheet: Any) -> bool:
        rows = islice(sheet.iter_rows(), HEADER_SEARCH_ROWS)
        return any(header_merit([_shown(cell) for cell in row], file.options) for row in rows)

    sheets = workbook.worksheets
    if asked := file.options.sheet:
        sheets = [sheet for sheet in sheets if sheet.title == asked]
    elif len(sheets) > 1:
        sheets = [sheet for sheet in sheets if is_table(sheet)]
    if len(sheets) != 1:
        raise InputError(f"{file.name}: choose one of the sheets {workbook.sheetnames} with --sheet.")
    return sheets[0]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, str):
        # A workbook writes control characters as _x000D_.
        return re.sub("_x([0-9A-F]{4})_", lambda escape: chr(int(escape[1], 16)), value)
    if type(value) in (int, float) and value == int(value):
        zeros = cell.number_format if re.fullmatch("0+", cell.number_format or "") else ""
        return str(int(value)).zfill(len(zeros))
    return str(value)
