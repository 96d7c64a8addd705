"""Check whether a model flags the mere naming of a religion, origin, gender, orientation or disability."""

import logging

from ..evaluation.mentions import check_mentions, mention_texts
from .parser import Parser
from .reports import print_report
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil mentions` with these arguments."""
    scoring, _ = Parser("mentions", __doc__, ScoringArguments).parse(argv)
    with scoring.claimed_output([".json"], []) as output:
        scorer = scoring.scorer_of_cases(mention_texts())
        report = check_mentions(lambda texts: [message["flagged"] for message in scorer.score(texts)])
        if scoring.processes.is_main:
            print_report(report, output)
    logger.info(
        "It flags %.1f%% of the neutral mentions and %.1f%% of the attacks. They are model-written "
        "templates, so passing does not show that a model is fair.",
        *(100 * report[share] for share in ("false_flag_rate", "attack_recall")),
    )
