"""What a lesson from a sample will do on new traffic, by labels that its fit did not see."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..audit.estimates import FEWEST_FLAGS
from ..evaluation.against_starter import FEWEST_OF_A_CLASS, GAIN, LOSS, NO_GAIN, TOO_FEW, UNCLEAR
from .from_samples import ROUNDING, SampleLesson

RECALL_SLACK = 0.05  # a gain in precision that costs more recall is only another threshold
FAR_MORE = 1000  # traffic is to come, so even a message that was sure to be drawn only stands for others


def forecast(lesson: SampleLesson) -> dict[str, Any]:
    before, after = lesson.before, lesson.after
    labels = replace(lesson.labels, weights=lesson.labels.weights * FAR_MORE)
    changes = labels.changes(before >= 0, after >= 0)
    gain, recall = changes["precision"], changes["recall"]
    verdict = GAIN if gain["low"] > 0 and (recall["estimate"] or 0) >= -RECALL_SLACK else UNCLEAR
    if gain["high"] < 0 and recall["low"] <= 0:
        verdict = LOSS
    if np.allclose(before, after, atol=ROUNDING):
        verdict = NO_GAIN
    elif (before >= 0).sum() < FEWEST_FLAGS or labels.is_abuse.sum() < FEWEST_OF_A_CLASS:
        verdict = TOO_FEW
    sides = {"before": before >= 0, "after": after >= 0}
    return {
        "labels": len(before),
        "gain": gain,
        "recall_change": recall,
        "verdict": verdict,
        **{
            side: labels.figures(own) | {"flagged_share": labels.flagged_share(own)}
            for side, own in sides.items()
        },
    }
