"""What a lesson from a sample will do on new traffic, by labels that its fit did not see."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..audit.estimates import FEWEST_FLAGS, Estimate, spread_of
from ..evaluation.against_starter import FEWEST_OF_A_CLASS, GAIN, LOSS, NO_GAIN, TOO_FEW, UNCLEAR
from ..model.correction import Array
from .from_samples import SampleLesson

FAR_MORE = 1000  # traffic is to come, so even a message that was sure to be drawn only stands for others


def forecast(lesson: SampleLesson) -> dict[str, Any]:
    before, after = lesson.before, lesson.after
    labels = replace(lesson.labels, weights=lesson.labels.weights * FAR_MORE)
    weights = np.vstack([labels.weights, labels.resampled()])
    gains = precision_gain(weights, labels.is_abuse, before, after)
    gain: Estimate = spread_of(gains[0], gains[1:])
    verdict = GAIN if gain["low"] > 0 else LOSS if gain["high"] < 0 else UNCLEAR
    if np.allclose(before, after):
        verdict = NO_GAIN
    elif (before >= 0).sum() < FEWEST_FLAGS or labels.is_abuse.sum() < FEWEST_OF_A_CLASS:
        verdict = TOO_FEW
    sides = {"before": before >= 0, "after": after >= 0}
    return {
        "labels": len(before),
        "gain": gain,
        "verdict": verdict,
        **{
            side: labels.figures(own) | {"flagged_share": labels.flagged_share(own)}
            for side, own in sides.items()
        },
    }


def precision_gain(weights: Array, is_abuse: Array, before: Array, after: Array) -> Array:
    """How much more precise the new ranking is, at the old model's number of flags. `weights` has rows."""
    flags, order = weights @ (before >= 0), np.argsort(-after, kind="stable")
    ranked = weights[:, order]
    taken = (flags[:, None] - ranked.cumsum(1) + ranked).clip(0, ranked)
    return (taken @ is_abuse[order] - weights @ (is_abuse & (before >= 0))) / flags.clip(1e-12)
