"""After a run on a user's file: is the new model better than the starter, and what has it forgotten?"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..evaluation.checks import flags_kept, must_flag_lines
from ..evaluation.comparison import compare_rankings, ranking_in_words
from ..inference.loading import load
from ..model.modeling import BertForMultiInstanceClassification
from ..records import Bag

logger = logging.getLogger(__name__)
COMPARISON_FILE = "starter_comparison.json"
MESSAGES_OF_A_CLASS = 5000
USE_ADAPT = (
    "Use `mil adapt` with the same file and labels: it corrects the starter, and keeps what the starter "
    "knows."
)
LEAST_KEPT = 0.9


def compare_with_starter(
    model: BertForMultiInstanceClassification, validation: Sequence[Bag], folder: Path
) -> None:
    """Score the validation bags with both models, and warn if the new one is worse."""
    try:
        starter = load()
    except InputError as error:
        logger.info("It was not compared with the starter, which could not be loaded: %s", error)
        return
    bags = _some(validation, 1) + _some(validation, 0)
    lines = must_flag_lines()
    old, new = (scorer.predict([*bags, *([line] for line in lines)]) for scorer in (starter, model))
    before, after = (
        np.array([bag["score"] for bag in predictions[: len(bags)]]) for predictions in (old, new)
    )
    ranking = compare_rankings(np.array([bag["label"] for bag in bags]), before, after)
    flags = [
        [message["flagged"] for bag in predictions for message in bag["instances"]]
        for predictions in (old, new)
    ]
    texts = [text for bag in bags for text in bag["texts"]]
    count = len(lines)
    own_flags = flags_kept(texts, *(flag[:-count] for flag in flags))
    own_flags["lost"] = []  # no user's text goes into the folder
    must_flag = flags_kept(lines, *(flag[-count:] for flag in flags))
    report = {"reports": ranking, "own_flags": own_flags, "must_flag": must_flag}
    (folder / COMPARISON_FILE).write_text(json.dumps(report, indent=2), encoding="utf-8")
    logger.info(
        "From the starter to this model, on validation: %s. It keeps %d of the starter's %d flags there, "
        "and %d of its %d on a list of plain abuse.",
        ranking_in_words(ranking),
        own_flags["kept"],
        own_flags["flagged_before"],
        must_flag["kept"],
        must_flag["flagged_before"],
    )
    if (ranking["after"] or 0) < (ranking["before"] or 0):
        logger.warning("this model ranks your reports worse than the starter. %s", USE_ADAPT)
    elif must_flag["kept"] < LEAST_KEPT * must_flag["flagged_before"]:
        logger.warning("this model misses plain abuse, such as %r. %s", must_flag["lost"][0], USE_ADAPT)


def _some(bags: Sequence[Bag], label: int) -> list[Bag]:
    labelled = [bag for bag in bags if bag["label"] == label]
    totals = np.cumsum([len(bag["texts"]) for bag in labelled])
    return labelled[: int(np.searchsorted(totals, MESSAGES_OF_A_CLASS)) + 1]
