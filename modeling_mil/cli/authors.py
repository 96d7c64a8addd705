"""Rank accounts by their flagged messages, from saved predictions. The output is CSV."""

import csv
import io
import logging
import sys
from pathlib import Path

from ..atomic import claimed, output_file, staged
from ..evaluation.authors import rank_authors
from ..scoring.saved import SavedPredictions
from ..scoring.writers import inert
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = Parser("authors", __doc__, usage="PREDICTIONS ")
    parser.add_argument("predictions", type=Path, help="A .jsonl or .parquet file from `mil predict`.")
    parser.add_flag("output", default="-", help="The .csv file to write. Default: standard output.")
    [args] = parser.parse(argv)
    if args.output == "-":
        sys.stdout.buffer.write(_table(args.predictions).encode("utf-8", "backslashreplace"))
        return
    with claimed(output_file(args.output, [".csv"]), [args.predictions]) as output, staged(output) as draft:
        draft.write_bytes(_table(args.predictions).encode("utf-8-sig", "backslashreplace"))
    logger.info("Wrote %s.", output)


def _table(predictions: Path) -> str:
    rows, unsigned = rank_authors(SavedPredictions(predictions))
    if unsigned:
        logger.warning("%s messages have no author, and are not counted.", f"{unsigned:,}")
    csv.writer(table := io.StringIO()).writerows([rows[0], *(map(inert, row.values()) for row in rows)])
    return table.getvalue()
