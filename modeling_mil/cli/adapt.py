"""Correct the starter by your reports or your moderators' decisions, and print a report card."""

from collections.abc import Iterable
from pathlib import Path

from ..adaptation.adapting import adapt
from ..atomic import check_empty, claimed
from ..data.files import input_files
from ..data.options import ReadOptions, paths_read
from ..data.reading import open_labelled
from ..hub.finding import STARTER
from ..records import Bag
from .parser import Parser


def run(argv: list[str]) -> None:
    parser = Parser("adapt", __doc__, ReadOptions, usage="FILE --positive_ids IDS --output_dir DIR ")
    parser.add_argument(
        "file", metavar="FILE", nargs="?", help="The export. A shared queue's decisions need none."
    )
    parser.add_flag("output_dir", type=Path, required=True, help="A new folder.")
    parser.add_flag("model", aliases=("--model_name_or_path",), default=STARTER, help="The model to correct.")
    lists = {"nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    parser.add_flag("decisions", **lists, help="Files from the review page, or a shared queue.")
    parser.add_flag(
        "must_flag", **lists, help="Texts that must be flagged, one a line. The fit does not see them."
    )
    options, args = parser.parse(argv)
    if not (args.file or args.decisions):
        parser.error("give an export, or the --decisions of a shared queue")
    with claimed(
        args.output_dir, [*filter(None, [args.file]), *args.must_flag, *paths_read(options)]
    ) as folder:
        check_empty(folder)
        files = (file for name in args.must_flag for file in input_files(name, ReadOptions()))
        must_flag = [line.strip() for file in files for line in file.lines() if line.strip()]
        bags: Iterable[Bag] = open_labelled([args.file], options)[0] if args.file else []
        print(adapt(bags, folder, args.model, decisions=args.decisions, must_flag=must_flag))
