"""Make the review page from saved predictions, without scoring again."""

import logging
from pathlib import Path

from ..atomic import claimed, output_file, staged
from ..data.options import paths_read
from ..review.queue import QueueOptions, QueueWriter
from ..scoring.saved import SavedPredictions
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = Parser("review", __doc__, QueueOptions, usage="PREDICTIONS ")
    parser.add_argument("predictions", type=Path, help="A .jsonl or .parquet file from `mil predict`.")
    parser.add_flag("output", default="report.html", help="The page to write.")
    options, args = parser.parse(argv)
    output = output_file(args.output, [".html"])
    with claimed(output, [args.predictions, *paths_read(options)]), staged(output) as draft:
        QueueWriter(options)(SavedPredictions(args.predictions), draft)
    logger.info(f"Wrote {output}.")
