"""Check whether a model flags the mere naming of a religion, origin, gender, orientation or disability."""

import logging
from typing import Any

from ..evaluation.checks import check_mentions, mention_texts
from ..inference.scorer import Scorer
from .parser import Parser
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil mentions` with these arguments."""
    scoring, _ = Parser("mentions", __doc__, ScoringArguments).parse(argv)

    def check(scorer: Scorer) -> dict[str, Any]:
        return check_mentions(lambda texts: scorer.score_batch(texts)["flagged"].tolist())

    report = scoring.run_check(mention_texts(), check)
    logger.info(
        "It flags %.1f%% of the neutral mentions and %.1f%% of the attacks. They are model-written "
        "templates, so passing does not show that a model is fair.",
        *(100 * report[share] for share in ("false_flag_rate", "attack_recall")),
    )
