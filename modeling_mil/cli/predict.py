"""Score conversations, and flag their messages. The output is .jsonl, .csv, .parquet, or .html to review."""

import logging
from pathlib import Path

from ..data.bag_store import BagStore
from ..data.options import ReadOptions, paths_read
from ..data.reading import open_bags
from ..errors import InputError
from ..inference.file_scoring import FileScorer
from ..inference.writers import WRITERS, Predictions, print_jsonl
from ..review.conversations import QueueOptions, Skipping
from ..review.pages import write_queue_page
from .parser import Parser
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)
PAGE = ".html"
RECALL = 0.98


def run(argv: list[str]) -> None:
    """Run `mil predict` with these arguments."""
    parser = Parser("predict", __doc__, ScoringArguments, ReadOptions, QueueOptions, usage="FILE ")
    parser.add_argument("file", metavar="FILE", help="A file, a folder, a zip, or - for standard input.")
    parser.add_flag(
        "highlights", action="store_true", help="Give the words that made each score. A page has them."
    )
    parser.add_flag("screen", action="store_true", help="Score a large file faster, and lose a few flags.")
    parser.add_flag(
        "screen_recall",
        type=float,
        metavar="SHARE",
        help=f"The share of flags that the screen keeps. Default: {RECALL}.",
    )
    scoring, options, queue, args = parser.parse(argv)
    if args.screen_recall is not None and not (args.screen and 0.5 <= args.screen_recall < 1):
        raise InputError(
            "--screen_recall goes with --screen, and is a share from 0.5 and below 1, such as 0.99."
        )
    with scoring.claimed_output([*WRITERS, PAGE], [args.file, *paths_read(options, queue)]) as output:
        skipping = Skipping(queue)
        suffix = output.suffix.lower() if output else None
        bags = open_bags(args.file, options, labels=False)
        skipping.look_at(bags)
        scorer = scoring.file_scorer()
        scorer.highlights = args.highlights or (suffix == PAGE and scorer.scorer.gives_highlights)
        if suffix == PAGE and not scorer.highlights:
            logger.info("This model gives no highlights, so the page marks no words.")
        if args.screen:
            scorer.add_screen(bags, args.screen_recall or RECALL)
        else:
            scorer.suggest_screen(bags)
        if output is None:
            scorer.stream(bags, lambda predictions: print_jsonl(skipping.left(predictions)))
        else:
            _write(scorer, bags, output, skipping, queue.top)
        logger.info("%s", scorer.summary)


def _write(scorer: FileScorer, bags: BagStore, output: Path, skipping: Skipping, top: int) -> None:
    def write(predictions: Predictions, path: Path) -> None:
        if output.suffix.lower() == PAGE:
            write_queue_page(skipping.for_review(predictions), path, top, skipping)
        else:
            WRITERS[output.suffix.lower()](skipping.left(predictions), path)

    try:
        scorer.write(bags, output, write)
    except KeyboardInterrupt:
        logger.info("\nStopped. Run the same command to go on from here.")
        raise
