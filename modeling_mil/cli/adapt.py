"""Correct the starter by your reports or your reviewers' decisions, and print a report card."""

from collections.abc import Iterable
from pathlib import Path

from ..adaptation.adapting import adapt_into
from ..atomic import check_empty, claimed
from ..data.decision_files import is_sample_file
from ..data.files import input_files
from ..data.options import ReadOptions, paths_read
from ..data.reading import open_labelled
from ..hub.finding import STARTER
from ..notes import printable
from ..records import Bag
from .parser import Parser


def run(argv: list[str]) -> None:
    parser = Parser(
        "adapt", __doc__, ReadOptions, usage="[FILE] [--reports R] [--decisions D] --output_dir DIR "
    )
    parser.add_argument("file", metavar="FILE", nargs="?", help="The export. A sample or a queue needs none.")
    parser.add_flag("output_dir", type=Path, required=True, help="A new folder.")
    parser.add_flag("model", default=STARTER, help="The model to correct.")
    for name, value, purpose in [
        ("decisions", "FILE", "A sample that was filled in, a file from the review page, or a queue."),
        ("must_flag", "FILE", "Texts that must be flagged, one a line. The fit does not see them."),
        ("offence", "REASON", "Reports with this reason are about offence, whatever the data suggests."),
        ("not_offence", "REASON", "Reports with this reason are about something else."),
    ]:
        parser.add_flag(name, action="extend", default=[], metavar=value, help=purpose)
    options, args = parser.parse(argv)
    if args.file and is_sample_file(args.file):  # as an export, its labels would be taken for reports
        args.decisions, args.file = [*args.decisions, args.file], None
    if not args.file and (paths_read(options) or not args.decisions):
        parser.error("give an export, or the --decisions of a sample or a queue alone")
    reads = [*filter(None, [args.file]), *args.decisions, *args.must_flag, *paths_read(options)]
    with claimed(args.output_dir, reads) as folder:
        check_empty(folder)
        files = (file for name in args.must_flag for file in input_files(name, ReadOptions()))
        must_flag = [line.strip() for file in files for line in file.lines() if line.strip()]
        bags: Iterable[Bag] = open_labelled([args.file], options)[0] if args.file else []
        is_offence = dict.fromkeys(args.offence, True) | dict.fromkeys(args.not_offence, False)
        print(printable(str(adapt_into(folder, bags, args.model, args.decisions, must_flag, is_offence))))
