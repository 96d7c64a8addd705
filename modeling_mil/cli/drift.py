"""Test whether two files use words differently, such as training data and new traffic."""

import logging

from ..data.options import ReadOptions
from ..data.reading import open_bags
from ..evaluation.drift import word_drift
from .parser import Parser, print_report

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil drift` with these arguments."""
    parser = Parser("drift", __doc__, ReadOptions, usage="FILE FILE ")
    parser.add_argument("files", nargs=2, metavar="FILE")
    options, args = parser.parse(argv)
    first, second = ([bag["texts"] for bag in open_bags(file, options, labels=False)] for file in args.files)
    report = word_drift(first, second)
    print_report(report)
    verdict = "differ" if report["drifted"] else "show no clear difference"
    logger.info(
        f"Their words {verdict}: effect size {report['effect_size']:.2f}, p = {report['p_value']:.2g}."
    )
