"""Rank accounts by their flagged messages, from saved predictions. The output is CSV."""

import csv
import io
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..atomic import claimed, output_file, staged
from ..data.cells import inert
from ..evaluation.authors import rank_authors
from ..inference.saved_predictions import SavedPredictions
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
        sys.stdout.buffer.write(_table(args.predictions, _on_one_line).encode("utf-8", "backslashreplace"))
        return
    with claimed(output_file(args.output, [".csv"]), [args.predictions]) as output, staged(output) as draft:
        draft.write_bytes(_table(args.predictions, inert).encode("utf-8-sig", "backslashreplace"))
    logger.info("Wrote %s.", output)


def _on_one_line(cell: Any) -> Any:
    """Standard output may be a terminal."""
    return printable(inert(cell)).replace("\n", r"\n") if isinstance(cell, str) else cell


def _table(predictions: Path, shown: Callable[[Any], Any]) -> str:
    rows, unsigned = rank_authors(SavedPredictions(predictions))
    if unsigned:
        logger.warning("%s messages have no author, and are not counted.", f"{unsigned:,}")
    csv.writer(table := io.StringIO()).writerows([rows[0], *(map(shown, row.values()) for row in rows)])
    return table.getvalue()
