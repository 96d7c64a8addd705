"""A workbook to rows of cells, as they were typed."""

import datetime
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ...errors import InputError, require_extra
from ..columns import header_merit
from ..input_file import InputFile
from ..values import EXACT_DIGITS, Rounded

SEARCHED_ROWS = 30


def workbook_cells(file: InputFile) -> Iterator[tuple[str, list[str]]]:
    """Yield the rows of a workbook's sheet, each with its place."""
    openpyxl = require_extra("openpyxl", "xlsx")
    with file.open() as stream:
        values, formulas = (
            openpyxl.load_workbook(stream, read_only=True, data_only=data_only) for data_only in (True, False)
        )
        title = _choose_sheet(values, file)
        for book in (values, formulas):
            book[title].reset_dimensions()  # some writers understate them, which would drop rows
        for number, pair in enumerate(
            zip(values[title].iter_rows(), formulas[title].iter_rows(), strict=True), 1
        ):
            # A text that starts with `=` is stored as a formula, which has no value or an error for one.
            cells = [
                typed if cell.value is None or cell.data_type == "e" else cell
                for cell, typed in zip(*pair, strict=True)
            ]
            yield f"{file.name}, row {number}", [_shown(cell) for cell in cells]


def _choose_sheet(workbook: Any, file: InputFile) -> str:
    def is_table(sheet: Any) -> bool:
        rows = islice(sheet.iter_rows(), SEARCHED_ROWS)
        return any(header_merit([_shown(cell) for cell in row], file.options) for row in rows)

    sheets = workbook.worksheets
    if asked := file.options.sheet:
        sheets = [sheet for sheet in sheets if sheet.title == asked]
    elif len(sheets) > 1:
        sheets = [sheet for sheet in sheets if is_table(sheet)]
    if len(sheets) != 1:
        raise InputError(f"{file.name}: choose one of the sheets {workbook.sheetnames} with --sheet.")
    return sheets[0].title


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
        digits = str(int(value)).zfill(len(zeros))
        return Rounded(digits) if abs(value) >= 10**EXACT_DIGITS else digits
    return str(value)
