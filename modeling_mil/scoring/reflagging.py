"""Flagging scored messages anew, from a threshold or for a share of the traffic."""

import logging
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..model.correction import Array
from ..model.prediction import Prediction

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reflagged:
    """A conversation is flagged when one of its messages is. It can be read as often as `predictions` can."""

    predictions: Iterable[Prediction]
    threshold: float

    def __iter__(self) -> Iterator[Prediction]:
        for bag in self.predictions:
            for message in bag["instances"]:
                message["flagged"] = message["score"] >= self.threshold
            bag["flagged"] = any(message["flagged"] for message in bag["instances"])
            yield bag


def check_choice(threshold: float | None, share: float | None) -> None:
    if threshold is not None and share is not None:
        raise InputError("Give either --threshold or --flag_share, not both.")
    for flag, value in (("--threshold", threshold), ("--flag_share", share)):
        if value is not None and not 0 < value <= 1:
            raise InputError(f"{flag} is above 0 and up to 1, not {value}. For half a percent, write 0.005.")


def at_share(predictions: Iterable[Prediction], share: float | None) -> Iterable[Prediction]:
    """It reads `predictions` twice. With no share they stay as they are."""
    if share is None:
        return predictions
    scores = array("d", (message["score"] for bag in predictions for message in bag["instances"]))
    return Reflagged(predictions, threshold_for_share(np.frombuffer(scores), share))


def threshold_for_share(scores: Array, share: float) -> float:
    """The lowest that flags no more than `share`, though the top score is always flagged."""
    if not len(scores):
        return 1.0
    allowed = int(share * len(scores) + 1e-9)
    left_out = np.partition(scores, -allowed - 1)[-allowed - 1] if allowed < len(scores) else 0.0
    above = scores[scores > left_out]
    threshold = float(above.min()) if len(above) else float(left_out) or 1.0
    logger.info("To flag %.3g%% of the messages, the threshold is %.6g.", 100 * share, threshold)
    return threshold
