"""Rank accounts by their flagged messages, from saved predictions. The output is CSV."""

import io
import logging
import sys
from pathlib import Path
from typing import Any

from ..atomic import claimed, output_file, staged
from ..data.spreadsheets import write_rows, write_table
from ..evaluation.authors import rank_authors
from ..inference.prediction_files import SavedPredictions
from ..notes import printable
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil authors` with these arguments."""
    parser = Parser("authors", __doc__, usage="PREDICTIONS ")
    parser.add_argument("predictions", type=Path, help="A .jsonl or .parquet file from `mil predict`.")
    parser.add_flag("output", default="-", help="The .csv file to write. Default: standard output.")
    [args] = parser.parse(argv)
    if args.output == "-":
        header, rows = _ranked(args.predictions)
        table = io.StringIO()
        write_rows(table, header, (map(_on_one_line, row) for row in rows))
        sys.stdout.buffer.write(table.getvalue().encode("utf-8", "backslashreplace"))
        return
    with claimed(output_file(args.output, [".csv"]), [args.predictions]) as output, staged(output) as draft:
        write_table(draft, *_ranked(args.predictions))
    logger.info("Wrote %s.", output)


def _on_one_line(cell: Any) -> Any:
    """Standard output may be a terminal."""
    return printable(cell).replace("\n", r"\n") if isinstance(cell, str) else cell


def _ranked(predictions: Path) -> tuple[list[str], list[list[Any]]]:
    accounts, unsigned = rank_authors(SavedPredictions(predictions))
    if unsigned:
        logger.warning("%s messages have no author, and are not counted.", f"{unsigned:,}")
    return list(accounts[0]), [list(account.values()) for account in accounts]
