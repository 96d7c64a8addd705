"""Make the review page from saved predictions, add them to a queue, or look after that queue."""

import json
import logging
import tempfile
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from ..atomic import claimed, output_file, staged
from ..data.options import paths_read
from ..errors import InputError
from ..fast_json import json_line
from ..inference.policy import read_policy
from ..inference.prediction_files import SavedPredictions
from ..inference.reflagging import check_choice
from ..review.conversations import Conversation, QueueOptions, Skipping, as_bag
from ..review.pages import write_queue_page
from .parser import Parser
from .scoring_arguments import PolicyFlags

logger = logging.getLogger(__name__)
PAGE = ".html"
LOGS = [".csv", ".jsonl"]


def run(argv: list[str]) -> None:
    """Run `mil review` with these arguments."""
    parser = Parser("review", __doc__, PolicyFlags, QueueOptions, usage="[PREDICTIONS] ")
    parser.add_argument(
        "predictions", type=Path, nargs="?", help="A .jsonl or .parquet file from `mil predict`."
    )
    parser.add_flag(
        "output", help="The .html page (report.html), or a .csv or .jsonl file for the queue's log."
    )
    parser.add_flag(
        "flag_share", type=float, help="Flag this share of the messages: 0.005 is half a percent."
    )
    parser.add_flag(
        "queue", metavar="Q", help="A file, or a postgresql:// address. Flagged conversations join it."
    )
    parser.add_flag(
        "forget_author", action="append", default=[], help="Erase their messages. Repeat it for more."
    )
    parser.add_flag("forget_conversation", metavar="ID", action="append", default=[], help="Erase all of it.")
    parser.add_flag("keep_days", type=float, help="Erase the queue's messages that were added longer ago.")
    flags, options, args = parser.parse(argv)
    check_choice(flags.threshold, args.flag_share)
    erases = args.forget_author or args.forget_conversation or args.keep_days is not None
    if erases and not args.queue:
        parser.error("--forget_author, --forget_conversation and --keep_days need the --queue to erase from")
    works_on_queue = args.queue and (erases or args.output)
    if not (args.predictions or works_on_queue):
        parser.error("give the predictions of `mil predict`")
    if (args.keep_days or 0) < 0:
        raise InputError(f"--keep_days is 0 or more, not {args.keep_days}.")
    suffixes = [PAGE] if args.predictions else []
    if args.queue:
        suffixes += LOGS
    name = args.output or (None if args.queue else "report.html")
    output = output_file(name, suffixes) if name else None
    page = output if output and output.suffix.lower() == PAGE else None
    with ExitStack() as stack:
        if output:
            stack.enter_context(
                claimed(output, filter(None, [args.predictions, args.queue, *paths_read(flags, options)]))
            )
        if args.predictions:
            _take(args, flags, Skipping(options), page, options.top)
        if args.queue and (erases or output != page):
            _look_after(args, None if page else output)


def _take(args: Namespace, flags: PolicyFlags, skipping: Skipping, page: Path | None, top: int) -> None:
    """Write the page and fill the queue. The whole file is checked before any of it joins the queue."""
    policy = read_policy(flags.policy, flags.threshold, flags.ignore_category or ())
    saved = SavedPredictions(args.predictions)
    predictions = saved.under(policy, args.flag_share)
    skipping.look_at(map(as_bag, saved))
    with tempfile.TemporaryFile() as kept:

        def keeping() -> Iterator[Conversation]:
            for bag in skipping.for_review(predictions):
                kept.write(json_line(bag) if args.queue else b"")
                yield bag

        if page:
            with staged(page) as draft:
                write_queue_page(keeping(), draft, top, skipping)
            logger.info("Wrote %s.", page)
        else:
            deque(keeping(), maxlen=0)
        if args.queue:
            kept.seek(0)
            _add(args.queue, map(json.loads, kept), skipping.count)


def _add(queue: str, bags: Iterable[Conversation], skipped: int) -> None:
    from ..review.db.arrivals import Arrival
    from ..review.db.database import Database
    from ..review.db.ingest import add_all

    counts = add_all(Database(queue), map(Arrival, bags))
    logger.info(
        "Of %s conversations, %s joined the queue and %s were there already. %s were not flagged, and %s "
        "were skipped.",
        *(
            f"{count:,}"
            for count in (
                counts.total() + skipped,
                counts["added"],
                counts["merged"],
                counts["clear"],
                skipped,
            )
        ),
    )


def _look_after(args: Namespace, log: Path | None) -> None:
    from ..review.db.database import Database
    from ..review.db.erasure import erase_authors, erase_conversation, erase_older
    from ..review.log_file import write_log

    database = Database(args.queue, may_create=False)
    authors = list(dict.fromkeys(args.forget_author))
    for author, erased in zip(authors, erase_authors(database, authors) if authors else (), strict=True):
        logger.info("%d messages of %r were erased.", erased, author)
    for bag_id in args.forget_conversation:
        logger.info("%d messages in %r were erased.", erase_conversation(database, bag_id), bag_id)
    if args.keep_days is not None:
        logger.info("%d older messages were erased.", erase_older(database, args.keep_days))
    if log:
        with staged(log) as draft:
            logger.info("Wrote the %s entries of the log to %s.", f"{write_log(database, draft):,}", log)
