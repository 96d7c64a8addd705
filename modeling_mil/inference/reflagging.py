"""Flagging scored messages anew: by another policy, or for a share of the traffic."""

import logging
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..model.flags import Policy, flagged
from ..model.prediction import Prediction

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reflagged:
    """Predictions that are flagged anew under a policy. They can be read as often as the originals can."""

    predictions: Iterable[Prediction]
    policy: Policy

    def __iter__(self) -> Iterator[Prediction]:
        return (flagged(bag, self.policy) for bag in self.predictions)


def check_choice(threshold: float | None, share: float | None) -> None:
    """Refuse a bad --threshold or --flag_share, or both at once."""
    if threshold is not None and share is not None:
        raise InputError("Give either --threshold or --flag_share, not both.")
    for flag, value in (("--threshold", threshold), ("--flag_share", share)):
        if value is not None and not 0 < value <= 1:
            raise InputError(f"{flag} is above 0 and up to 1, not {value}. For half a percent, write 0.005.")


def at_share(predictions: Iterable[Prediction], policy: Policy, share: float | None) -> Iterable[Prediction]:
    """Flag that share of the messages, which reads `predictions` twice.

    With no share they stay as they are.
    """
    return predictions if share is None else Reflagged(predictions, for_share(predictions, policy, share))


def for_share(predictions: Iterable[Prediction], policy: Policy, share: float) -> Policy:
    """Find the policy with the lowest threshold that flags no more than `share`, or than one message.

    What it flags for other reasons counts toward the share.
    """
    scores = array("d")
    messages = 0
    fixed = 0
    lowest = with_threshold(policy, np.nextafter(0, 1))
    highest = with_threshold(policy, np.inf)
    for bag in predictions:
        for may, must in zip(*(flagged(bag, bound)["instances"] for bound in (lowest, highest)), strict=True):
            messages += 1
            fixed += must["flagged"]
            if may["flagged"] and not must["flagged"]:
                scores.append(may["score"])
    allowed = max(max(int(share * messages + 1e-9), 1) - fixed, 0)
    ranked = np.sort(np.frombuffer(scores))[::-1]
    left_out = ranked[allowed] if allowed < len(ranked) else 0.0
    above = ranked[ranked > left_out]
    threshold = float(above[-1] if len(above) else np.nextafter(left_out, 2))
    logger.info("To flag %.3g%% of the messages, the threshold is %.6g.", 100 * share, threshold)
    if allowed and len(ranked) and not len(above):
        logger.warning(
            "More than that share of the messages tie for the top score, so none is flagged by it."
        )
    return with_threshold(policy, threshold)


def with_threshold(policy: Policy, threshold: float) -> Policy:
    """Give the policy with another threshold.

    A section with a threshold of its own keeps it.
    """
    sections = {
        pattern: replace(section, threshold=threshold) if section.threshold == policy.threshold else section
        for pattern, section in policy.conversations.items()
    }
    return replace(policy, threshold=threshold, conversations=sections)
