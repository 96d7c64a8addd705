"""Run grids of experiments, compare their results, and write them into the docs."""

import argparse
import os
import sys
from pathlib import Path

from modeling_mil.cli import USER_ERRORS
from modeling_mil.notes import notes_on_stderr

from .papers.cells import difference, gather, read_results
from .papers.claims import LEVELS
from .papers.runner import run_grid
from .papers.tables import markdown
from .report import fill_page, write_report

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "experiments" / "results"


def compare(method: str, folders: list[Path]) -> str:
    """One method against every other that has the same recipe and data."""
    cells = gather(read_results(*folders))
    rows = [
        [
            *other,
            *("{:+.3f} to {:+.3f}".format(*difference([cells[cell]], [cells[other]], m)) for m in LEVELS),
        ]
        for cell in cells
        for other in cells
        if cell.method == method and other.method != method and cell[:3] == other[:3]
    ]
    return markdown(["recipe", "trained on", "tested on", f"{method} minus", "bag F1", "instance F1"], rows)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="train and score the runs that have no result yet")
    run.add_argument("grid", type=Path)
    run.add_argument("--only", default="", help="only runs whose name holds this")
    run.add_argument("--work_dir", type=Path, default=Path("runs/experiments"))
    report = commands.add_parser("report", help="write the tables and plots of docs/results.md")
    comparison = commands.add_parser("compare", help="95%% intervals for one method against the others")
    comparison.add_argument("method")
    for command in (run, report, comparison):
        command.add_argument("--results_dir", type=Path, default=RESULTS)
    args = parser.parse_args(argv)
    if data_dir := os.environ.get("MIL_DATA_DIR"):
        os.environ["MIL_DATA_DIR"] = os.path.abspath(data_dir)  # runs have folders of their own
    try:
        if args.command == "run":
            with notes_on_stderr():
                run_grid(args.grid, args.work_dir, args.results_dir, args.only)
        elif args.command == "report":
            write_report(ROOT / "docs" / "results.md", args.results_dir)
            fill_page(ROOT / "README.md", args.results_dir)
        else:
            print(compare(args.method, [RESULTS, args.results_dir]))
    except USER_ERRORS as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
