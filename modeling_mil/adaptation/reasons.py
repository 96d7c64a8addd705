"""Reports' reasons: which are about offence, and a score for each that has enough reports."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit

from ..errors import InputError
from ..evaluation.against_starter import compare_rankings
from ..evaluation.thresholds import best_threshold
from ..model.correction import Array, Correction
from .features import Features
from .lessons import FEWEST_REPORTS, FOLDS, NO_GUARD, fitted, folds_of
from .material import Material
from .readings import Readings
from .reporting import Reporting

FEWEST_FOR_A_CATEGORY = 15  # conversations
RARE = "(rarer reasons)"
# A reason is about offence if this share of its conversations hold a flag that chance does not explain.
LEAST_EXCESS = 0.2
RATE, FALSE_SHARE, WIDTH = 0.6, 0.1, 2.5
RESERVED = (
    "text",
    "score",
    "flagged",
    "model",
    "author",
    "time",
    "start",
    "end",
    "messages",
    "flags",
    "risk",
)


class Reason(NamedTuple):
    conversations: int
    is_offence: bool
    # Where it becomes a category:
    score: Correction | None = None  # its logit, to which the frozen overall one adds if it is offence
    threshold: float | None = None
    auc: float | None = None  # of held-out reports against quiet conversations


def plain_reason(reason: str) -> str:
    name = " ".join(reason.casefold().split())
    return f"{name} (reason)" if name in RESERVED else name  # it will be a column beside those


def from_reasons(
    material: Material, features: Features, readings: Readings, told: Mapping[str, bool]
) -> tuple[dict[str, Reason], Array]:
    """Also gives the conversations' labels for the overall score: a report about something else says nothing.

    `told` says of some reasons whether they are about offence.
    """
    given = [
        {*map(plain_reason, bag.get("reasons") or [""])} if label == 1 else set()
        for bag, label in zip(material.bags, material.reported, strict=True)
    ]
    counts, told = (
        Counter(name for own in given for name in own),
        {plain_reason(name): own for name, own in told.items()},
    )
    if unknown := sorted(told.keys() - counts.keys()):
        raise InputError(
            f"No report has the reason {unknown[0]!r}. Their reasons: "
            f"{', '.join(sorted(filter(None, counts))) or 'none'}."
        )
    frozen = readings.settings.category_thresholds.keys() - set(readings.settings.reasons)
    told = dict.fromkeys(["", *frozen], True) | told
    given = [
        {name if name in told or counts[name] >= FEWEST_FOR_A_CATEGORY else RARE for name in own}
        for own in given
    ]
    is_flagged, reasons, offence = (
        material.worst(readings.logits) >= readings.cut,
        {},
        np.zeros(len(given), bool),
    )
    for name in sorted({name for own in given for name in own}):
        has, alone = np.array([name in own for own in given]), np.array([own == {name} for own in given])
        is_offence = (
            told[name]
            if name in told
            else _is_offence(material, is_flagged, alone if alone.sum() >= FEWEST_REPORTS else has)
        )
        reasons[name] = Reason(int(has.sum()), is_offence)
        offence |= has & is_offence
        is_new = name not in ("", RARE, *frozen)
        if is_new and has.sum() >= FEWEST_FOR_A_CATEGORY and (material.reported == 0).sum() >= FEWEST_REPORTS:
            own = replace(material, reported=np.where(has, 1, np.where(material.reported == 0, 0, -1)))
            reasons[name] = _category(own, features, readings.uncorrected * is_offence, reasons[name])
    reasons.pop("", None)
    return reasons, np.where((material.reported == 1) & ~offence, -1, material.reported)


def _is_offence(material: Material, is_flagged: Array, chosen: Array) -> bool:
    """Against quiet conversations of the same lengths."""
    quiet = material.reported == 0
    if not quiet.any():
        return True

    def expected(rate: float, among: Array) -> Array:
        return 1 - (1 - rate) ** material.sizes[among]

    rate = optimize.minimize_scalar(
        lambda own: (expected(own, quiet).mean() - is_flagged[quiet].mean()) ** 2,
        bounds=(0, 1),
        options={"xatol": 1e-7},
    ).x
    chances = expected(rate, chosen)
    excess = is_flagged[chosen].sum() - chances.sum()
    return bool(excess >= max(LEAST_EXCESS * (1 - chances).sum(), 2 * np.sqrt(chances @ (1 - chances))))


def _category(material: Material, features: Features, base: Array, reason: Reason) -> Reason:
    """The papers' problem, with this reason as the bag's label."""
    is_known, folds = material.reported >= 0, folds_of(material.reported)
    share = float(np.average(material.reported[is_known], weights=material.weights[is_known]))
    losses = Reporting(material, RATE, FALSE_SHARE * share).losses
    shift = optimize.minimize_scalar(lambda own: losses(base + own)[0].sum(), bounds=(-25, 5)).x
    changes = [
        features.changes(fitted(features, base + shift, losses, folds != fold, WIDTH))
        for fold in range(FOLDS)
    ]
    worst = np.array([material.worst(base + shift + own) for own in changes])[folds, np.arange(len(folds))]
    labels, scores = material.reported[is_known], expit(worst[is_known])
    lesson = features.lesson(fitted(features, base + shift, losses, folds >= 0, WIDTH), 0, NO_GUARD)
    return reason._replace(
        score=lesson._replace(bias=lesson.bias + np.float32(shift)),
        threshold=float(np.clip(best_threshold(scores, labels), 1e-4, 1 - 1e-4)),
        auc=compare_rankings(labels, scores, scores)["after"],
    )
