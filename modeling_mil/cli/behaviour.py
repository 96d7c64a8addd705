"""Check a model against known kinds of mistake: disguised insults, threats, technical talk, and more."""

import logging

from ..evaluation.checks import behaviour_cases, check_behaviour
from .parser import Parser
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil behaviour` with these arguments."""
    scoring, _ = Parser("behaviour", __doc__, ScoringArguments).parse(argv)
    texts = [text for kind in behaviour_cases().values() for text in kind.texts]
    report = scoring.run_check(texts, lambda scorer: check_behaviour(scorer.score))
    for kind, found in report.items():
        logger.info("%4.0f%% right: %s", 100 * found["right"], kind)
    logger.info("The cases are model-written and model-labelled. Real messages will be harder.")
