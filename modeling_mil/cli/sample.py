"""Draw the messages that are worth a person's time from saved predictions, each with its weight."""

import logging
from functools import partial
from pathlib import Path

from ..atomic import claimed, output_file, staged
from ..audit.drawing import Drawn, draw
from ..audit.sample_file import write_sample
from ..data.message_keys import Origins
from ..errors import InputError
from ..inference.prediction_files import SavedPredictions
from ..review.conversations import as_bag, for_review
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil sample` with these arguments."""
    parser = Parser("sample", __doc__, usage="PREDICTIONS (--output FILE.csv | --queue Q) ")
    parser.add_argument("predictions", type=Path, help="A .jsonl or .parquet file from `mil predict`.")
    parser.add_flag("size", type=int, default=300, help="The number of messages. Default: 300.")
    parser.add_flag("seed", type=int, default=0, help="Another seed draws other messages.")
    parser.add_flag("output", help="The .csv file to write, for a person to fill in.")
    parser.add_flag("queue", metavar="Q", help="Add them to this queue, for reviewers to decide.")
    [args] = parser.parse(argv)
    if bool(args.output) == bool(args.queue):
        parser.error("give either --output or --queue")
    if args.size < 1:
        raise InputError(f"--size is 1 or more, not {args.size}.")
    if args.queue:
        _add(_drawn(args.predictions, args.size, args.seed), args.queue)
        logger.info("Reviewers find them under “the sample”. Then run `mil audit %s`.", args.queue)
        return
    with claimed(output_file(args.output, [".csv"]), [args.predictions]) as output:
        if output.exists():
            raise InputError(f"{output} is there already, and may hold labels. Give another --output.")
        with staged(output) as draft:
            write_sample(_drawn(args.predictions, args.size, args.seed), draft)
    logger.info(
        "Wrote %s. Fill its column `label` with 1 for abuse and 0 for the rest, and run `mil audit %s`.",
        output,
        output,
    )


def _drawn(predictions: Path, size: int, seed: int) -> list[Drawn]:
    origins = Origins()
    saved = SavedPredictions(predictions)
    drawn = draw(saved, size, seed, lambda bag: partial(for_review, bag, origins.of(as_bag(bag))))
    if not drawn:
        raise InputError(f"{predictions} holds no messages. Give the output of `mil predict`.")
    logger.info(
        "Drew %s of about %s messages.", f"{len(drawn):,}", f"{sum(pick.weight for pick in drawn):,.0f}"
    )
    return drawn


def _add(drawn: list[Drawn], queue: str) -> None:
    from ..review.db.arrivals import Arrival
    from ..review.db.database import Database
    from ..review.db.ingest import add

    ordered = sorted(drawn, key=lambda pick: pick.order)
    add(
        Database(queue),
        [Arrival(pick.bag, sampled={pick.place: (pick.weight, pick.drawing)}) for pick in ordered],
    )
