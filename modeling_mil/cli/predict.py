"""Score conversations, and flag their messages. The output is .jsonl, .csv, .parquet, or .html to review."""

from ..data.options import ReadOptions
from ..data.reading import open_bags
from ..inference.writers import WRITERS
from ..notes import note
from ..review.queue import QueueOptions, QueueWriter
from .parser import Parser
from .scoring_arguments import ScoringArguments


def run(argv: list[str]) -> None:
    parser = Parser("predict", __doc__, ScoringArguments, ReadOptions, QueueOptions)
    parser.add_argument("file", help="A file, a folder of files, or - for standard input.")
    scoring, options, queue, args = parser.parse(argv)
    writers = {**WRITERS, ".html": QueueWriter(queue)}
    output = scoring.output_path(list(writers), args.file)
    bags = open_bags(args.file, options, labels=False)
    scorer = scoring.scorer()
    if output is None:
        scorer.print(bags)
        return
    try:
        scorer.write(bags, output, writers[output.suffix.lower()])
    except KeyboardInterrupt:
        note("\nStopped. Run the same command to go on from here.")
        raise
