"""Correct a model by your reports or your reviewers' decisions, and print a report card."""

import logging
from collections.abc import Iterable
from pathlib import Path

from ..adaptation.adapting import AdaptOptions, adapt_into
from ..atomic import check_empty, claimed
from ..data.decision_files import is_sample_file
from ..data.files import input_files
from ..data.options import ReadOptions, paths_read
from ..data.reading import open_bags, open_labelled
from ..errors import LabelError
from ..evaluation.thresholds import asked_goal
from ..hub.files import OFFENSIVE_LABEL_HELP, STARTER
from ..notes import printable
from ..records import Bag
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil adapt` with these arguments."""
    parser = Parser(
        "adapt", __doc__, ReadOptions, usage="[FILE] [--reports R] [--decisions D] --output_dir DIR "
    )
    parser.add_argument("file", metavar="FILE", nargs="?", help="The export. A sample or a queue needs none.")
    parser.add_flag("output_dir", type=Path, required=True, help="A new folder.")
    parser.add_flag(
        "model", default=STARTER, help="The model to correct: a starter, a classifier or a checkpoint."
    )
    parser.add_flag(
        "precision", type=float, metavar="P", help="With a sample: flag at this precision, such as 0.8."
    )
    parser.add_flag(
        "recall", type=float, metavar="R", help="With a sample: flag at this recall. Default: the best F1."
    )
    for name, value, purpose in [
        ("decisions", "FILE", "A sample that was filled in, a file from the review page, or a queue."),
        ("must_flag", "FILE", "Texts that must be flagged, one a line. The fit does not see them."),
        ("offensive_label", "NAME", OFFENSIVE_LABEL_HELP),
        ("offence", "REASON", "Reports with this reason are about offence, whatever the data suggests."),
        ("not_offence", "REASON", "Reports with this reason are about something else."),
    ]:
        parser.add_flag(name, action="extend", default=[], metavar=value, help=purpose)
    options, args = parser.parse(argv)
    if args.file and is_sample_file(args.file):  # as an export, its labels would be taken for reports
        args.decisions = [*args.decisions, args.file]
        args.file = None
    if not args.file and (paths_read(options) or not args.decisions):
        parser.error("give an export, or the --decisions of a sample or a queue alone")
    goal = asked_goal(args.precision, args.recall)
    reads = [*filter(None, [args.file]), *args.decisions, *args.must_flag, *paths_read(options)]
    with claimed(args.output_dir, reads) as folder:
        check_empty(folder)
        files = (file for name in args.must_flag for file in input_files(name, ReadOptions()))
        must_flag = [line.strip() for file in files for line in file.lines() if line.strip()]
        bags: Iterable[Bag] = _export(args.file, options, bool(args.decisions)) if args.file else []
        is_offence = dict.fromkeys(args.offence, True) | dict.fromkeys(args.not_offence, False)
        asked = AdaptOptions(args.model, args.offensive_label, args.decisions, must_flag, is_offence, goal)
        print(printable(str(adapt_into(folder, bags, asked))))


def _export(file: str, options: ReadOptions, has_decisions: bool) -> Iterable[Bag]:
    """Beside decisions, a label column that nobody named may be about anything, and then holds no reports."""
    try:
        return open_labelled([file], options)[0]
    except LabelError:
        if not has_decisions or options.label_column or options.positive_label or paths_read(options):
            raise
    logger.info("The export's own labels are not 0 and 1, so only the decisions are learned from.")
    return open_bags(file, options, labels=False)
