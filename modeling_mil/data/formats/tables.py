"""Delimited text to rows of cells, exactly as typed, and any table's rows to records."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ...errors import InputError
from .. import limits
from ..columns import header_merit, names_of, plain
from ..input_file import InputFile
from ..options import ReadOptions
from .workbooks import SEARCHED_ROWS, workbook_cells

logger = logging.getLogger(__name__)
DELIMITERS = (",", "\t", ";", "|")
# It stands for a CR within a line, at which the csv module would end the row. No decoded text holds it.
INNER_CR = "\ud800"

Cells = tuple[str, list[str]]  # where the row is, and what it holds


def table_records(file: InputFile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the rows under the header. Titles above it, and empty rows, are not data."""
    rows = table_cells(file)
    top = list(islice(rows, SEARCHED_ROWS))
    if not top:
        return
    place = _header_place([cells for _, cells in top], file.options)
    header_place, header = top[place]
    if place:
        logger.info("%s is the header, and the %d rows above it are titles.", header_place, place)
    names = [name.strip() for name in header]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{header_place}: two columns are called {repeated[0]!r}. Rename one.")
    width = _width(names)
    for where, cells in chain(top[place + 1 :], rows):
        if cells == header:
            logger.info("%s repeats the header, and is skipped.", where)
        elif len(cells) > width and any(cells[width:]):
            raise InputError(f"{where}: more cells than the header has. Put quotes around each text.")
        else:
            record = dict(zip(names, cells, strict=False))
            record.pop("", None)
            yield where, record


def table_cells(file: InputFile) -> Iterator[Cells]:
    """Yield the rows of a workbook or of delimited text, without the empty ones."""
    rows = workbook_cells(file) if file.format == "xlsx" else _delimited_cells(file)
    return (row for row in rows if "".join(row[1]).strip())


def has_header(file: InputFile) -> bool:
    """Say whether a .txt file is a table, and not one message a line."""
    line = next((line for line in file.lines() if line.strip()), "")
    cells = re.split("[,;|\t]", line)
    return header_merit(cells, file.options) >= min(2, len(cells)) or plain(line) == "sep"


def _header_place(top: list[list[str]], options: ReadOptions) -> int:
    """The first full row is the header, unless it names no text and a later row is mostly names.

    So a data row, in which a cell may well be `user` or `message`, does not win.
    """
    texts = {plain(options.text_column)} if options.text_column else names_of("text")
    widths = Counter(map(_width, top))
    usual = max(widths, key=lambda width: (widths[width], width))
    first = next(place for place, cells in enumerate(top) if _width(cells) >= usual)
    for place, cells in enumerate(top):
        filled = sum(map(bool, cells))
        merit = header_merit(cells, options)
        names_a_text = not texts.isdisjoint(map(plain, cells))
        has_enough_names = merit > 1 and (place < first or 2 * merit > filled)
        if names_a_text and (place == first or has_enough_names):
            return place
    return first


def _width(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell.strip()), default=0)


def _merit(cells: list[str], options: ReadOptions) -> tuple[int, int]:
    known = header_merit(cells, options)
    return known, sum(map(bool, cells)) if known else 0


def _delimited_cells(file: InputFile) -> Iterator[Cells]:
    csv.field_size_limit(limits.LINE_CHARACTERS)
    top = list(islice(_lines(file), SEARCHED_ROWS))
    declared = re.fullmatch(r'"?sep=(.)"?\s*', top[0]) if top else None
    dialect: dict[str, Any] = {"delimiter": declared[1] if declared else _find_delimiter(top, file)}
    if dialect["delimiter"] == "\t" and not _is_quoted(file):
        logger.info("%s does not quote its cells: reading quotation marks as text.", file.name)
        dialect["quoting"] = csv.QUOTE_NONE
    # Spaces are part of a cell, unless the header shows that every delimiter has one after it.
    header = max(csv.reader(top, **dialect), key=lambda cells: _merit(cells, file.options), default=[])
    spaced = header_merit(header, file.options) > 1 and all(cell.startswith(" ") for cell in header[1:])
    dialect["skipinitialspace"] = spaced
    reader = csv.reader(islice(_lines(file), bool(declared), None), strict=True, **dialect)
    first = line = 1 + bool(declared)
    try:
        for cells in reader:
            has_cr = INNER_CR in "".join(cells)
            yield (
                f"{file.name}, line {line}",
                [cell.replace(INNER_CR, "\r") for cell in cells] if has_cr else cells,
            )
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {line}: {error}. Put quotes around each text, and double those inside it."
        ) from error


def _lines(file: InputFile) -> Iterable[str]:
    for line in file.lines():
        body = line.rstrip("\r\n")
        yield body.replace("\r", INNER_CR) + line[len(body) :] if "\r" in body else line


def _find_delimiter(top: list[str], file: InputFile) -> str:
    def merit(delimiter: str) -> tuple[int, int]:
        rows = (cells for line in top for cells in csv.reader([line], delimiter=delimiter))
        return max((_merit(cells, file.options) for cells in rows), default=(0, 0))

    return max(("\t", *DELIMITERS) if file.format == "tsv" else DELIMITERS, key=merit)


def _is_quoted(file: InputFile) -> bool:
    """Say whether quotes enclose a table's cells.

    They don't if they are unbalanced, or if two stray ones pair up around lines that are whole rows.
    """
    reader = csv.reader(_lines(file), delimiter="\t", strict=True)
    try:
        rows = sum(1 for _ in reader)
    except csv.Error:
        return False
    return rows == reader.line_num or len({line.count("\t") for line in file.lines() if line.strip()}) > 1
