"""Make the review page from saved predictions, without scoring again."""

from pathlib import Path

from ..atomic import output_file, staged
from ..inference.saved import read_predictions
from ..notes import note
from ..review.queue import QueueOptions, QueueWriter
from .parser import Parser


def run(argv: list[str]) -> None:
    parser = Parser("review", __doc__, QueueOptions)
    parser.add_argument("predictions", type=Path, help="A .jsonl or .parquet file from `mil predict`.")
    parser.add_flag("output", default="report.html", help="The page to write.")
    options, args = parser.parse(argv)
    output = output_file(args.output, [".html"], args.predictions)
    with staged(output) as draft:
        QueueWriter(options)(read_predictions(args.predictions), draft)
    note(f"Wrote {output}.")
