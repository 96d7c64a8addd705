"""Check a model against known kinds of mistake: disguised insults, threats, technical talk, and more."""

import logging

from ..evaluation.behaviour import cases, check_behaviour
from .parser import Parser
from .reports import print_report
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil behaviour` with these arguments."""
    scoring, _ = Parser("behaviour", __doc__, ScoringArguments).parse(argv)
    with scoring.claimed_output([".json"], []) as output:
        scorer = scoring.scorer_of_cases([text for kind in cases().values() for text in kind.texts])
        report = check_behaviour(scorer.score)
        if scoring.processes.is_main:
            print_report(report, output)
    for kind, found in report.items():
        logger.info("%4.0f%% right: %s", 100 * found["right"], kind)
    logger.info("The cases are model-written and model-labelled. Real messages will be harder.")
