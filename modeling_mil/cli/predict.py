"""Score conversations, and flag their messages. The output is .jsonl, .csv, .parquet, or .html to review."""

import logging

from ..data.options import ReadOptions, paths_read
from ..data.reading import open_bags
from ..review.queue import QueueOptions, QueueWriter
from ..scoring.writers import WRITERS, Writer
from .parser import Parser
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = Parser("predict", __doc__, ScoringArguments, ReadOptions, QueueOptions, usage="FILE ")
    parser.add_argument("file", metavar="FILE", help="A file, a folder of files, or - for standard input.")
    parser.add_flag("highlights", action="store_true", help="Give the words that made each score.")
    scoring, options, queue, args = parser.parse(argv)
    writers: dict[str, Writer] = {**WRITERS, ".html": QueueWriter(queue)}
    with scoring.claimed_output(list(writers), [args.file, *paths_read(options, queue)]) as output:
        bags = open_bags(args.file, options, labels=False)
        scorer = scoring.file_scorer(highlights=args.highlights)
        if output is None:
            scorer.print(bags)
            return
        try:
            scorer.write(bags, output, writers[output.suffix.lower()])
        except KeyboardInterrupt:
            logger.info("\nStopped. Run the same command to go on from here.")
            raise
