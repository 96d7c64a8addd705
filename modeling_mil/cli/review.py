"""Make the review page from saved predictions, or add them to a shared queue."""

import logging
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from ..atomic import claimed, output_file, staged
from ..data.options import paths_read
from ..errors import InputError
from ..model.prediction import Prediction
from ..review.conversations import QueueOptions, Skipping, as_bag
from ..review.database import Database
from ..review.filling import add_conversations, erase_author, erase_older
from ..review.queue import write_queue_page
from ..scoring.reflagging import Reflagged, at_share, check_choice
from ..scoring.saved import SavedPredictions
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = Parser("review", __doc__, QueueOptions, usage="[PREDICTIONS] ")
    parser.add_argument(
        "predictions", type=Path, nargs="?", help="A .jsonl or .parquet file from `mil predict`."
    )
    parser.add_flag("output", help="The page to write. Default, with no --queue: report.html.")
    parser.add_flag("threshold", type=float, help="Flag messages anew, from this score.")
    parser.add_flag(
        "flag_share", type=float, help="Flag this share of the messages: 0.005 is half a percent."
    )
    parser.add_flag(
        "queue", type=Path, metavar="FILE", help="Add the flagged conversations to this shared queue."
    )
    parser.add_flag(
        "forget_author", nargs="+", action="extend", default=[], help="Erase their messages from the queue."
    )
    parser.add_flag("keep_days", type=float, help="Erase the queue's messages that were added longer ago.")
    options, args = parser.parse(argv)
    check_choice(args.threshold, args.flag_share)
    erases = args.forget_author or args.keep_days is not None
    if erases and not (args.queue and (args.predictions or args.queue.exists())):
        parser.error("--forget_author and --keep_days need the --queue to erase from")
    if not (args.predictions or erases):
        parser.error("give the predictions of `mil predict`")
    if (args.keep_days or 0) < 0:
        raise InputError(f"--keep_days is 0 or more, not {args.keep_days}.")
    if args.predictions and (args.output or not args.queue):
        output = output_file(args.output or "report.html", [".html"])
        with claimed(output, [args.predictions, *paths_read(options)]), staged(output) as draft:
            predictions, skipping = _read(args, options)
            write_queue_page(predictions, draft, options.top, skipping)
        logger.info("Wrote %s.", output)
    if args.queue:
        _change_queue(args, options)


def _read(args: Namespace, options: QueueOptions) -> tuple[Iterable[Prediction], Skipping]:
    saved, skipping = SavedPredictions(args.predictions), Skipping(options)
    skipping.look_at(map(as_bag, saved))
    return at_share(saved, args.flag_share) if args.threshold is None else Reflagged(
        saved, args.threshold
    ), skipping


def _change_queue(args: Namespace, options: QueueOptions) -> None:
    if args.predictions:
        predictions, skipping = _read(args, options)
        total = sum(1 for _ in predictions)  # all of the file is checked before any of it is added
        counts = add_conversations(Database(args.queue), skipping.for_review(predictions))
        logger.info(
            "Of %s conversations, %s joined the queue and %s were there already. %s were not "
            "flagged, and %s were skipped.",
            *(
                f"{count:,}"
                for count in (total, counts["added"], counts["merged"], counts["clear"], skipping.count)
            ),
        )
    for author in args.forget_author:
        logger.info("%d messages of %r were erased.", erase_author(Database(args.queue), author), author)
    if args.keep_days is not None:
        logger.info("%d older messages were erased.", erase_older(Database(args.queue), args.keep_days))
