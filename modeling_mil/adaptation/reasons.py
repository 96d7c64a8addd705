"""Reports' reasons: which are about offence, and a score for each that has enough reports."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from ..errors import InputError
from ..evaluation.comparison import auc
from ..evaluation.thresholds import best_threshold
from ..model.correction import Array
from ..model.label_names import RESERVED, SEVERE
from ..model.linear import LinearHead
from .dataset import Dataset
from .features import Features
from .fit import cross_validate, fit
from .new_head import Category
from .report_likelihood import FEWEST_REPORTS, ReportLikelihood

FEWEST_FOR_A_CATEGORY = 15  # conversations
RARE = "(rarer reasons)"
# A category's name becomes a column, a key of the config and a line of the card. So it is a few plain words.
PLAIN_NAME = re.compile(r"(?=.{1,32}$)[^\W\d_]+(?:[ _/&-]{1,3}[^\W\d_]+){0,3}(?:[ _-]?\d{1,2})?")
# A reason is about offence if this share of its conversations hold a flag that chance does not explain.
LEAST_EXCESS = 0.2
RATE = 0.6
FALSE_SHARE = 0.1
PRIOR_STD = 3.0


class Reason(NamedTuple):
    """What was learned of one reason for reports."""

    conversations: int
    is_offence: bool
    category: Category | None = None  # if it has enough reports
    auc: float | None = None  # of held-out reports against quiet conversations


def learn_reasons(
    dataset: Dataset, features: Features, logits: Array, base: LinearHead, told: Mapping[str, bool]
) -> tuple[dict[str, Reason], Array]:
    """Decide which reasons are about offence, and fit a category for each common one.

    Also gives the conversations' labels for the overall score: a report about something else says nothing.

    `told` says of some reasons whether they are about offence.
    """
    given = [
        {*map(_spelt_alike, bag.get("reasons") or [""])} if label == 1 else set()
        for bag, label in zip(dataset.bags, dataset.reported, strict=True)
    ]
    counts = Counter(name for names in given for name in names)
    told = {_spelt_alike(name): is_offence for name, is_offence in told.items()}
    if unknown := sorted(told.keys() - counts.keys()):
        raise InputError(
            f"No report has the reason {unknown[0]!r}. Their reasons: "
            f"{', '.join(sorted(filter(PLAIN_NAME.fullmatch, counts))) or 'none'}."
        )
    built_in = base.settings.category_thresholds.keys() - set(base.settings.reasons)
    told = dict.fromkeys(["", *built_in], True) | told
    named = {
        *told,
        *(name for name in counts if counts[name] >= FEWEST_FOR_A_CATEGORY and PLAIN_NAME.fullmatch(name)),
    }
    given = [{name if name in named else RARE for name in names} for names in given]

    is_flagged = dataset.worst(logits) >= logit(base.settings.instance_threshold)
    is_quiet = dataset.reported == 0
    reasons = {}
    about_offence = np.zeros(len(given), bool)
    for name in sorted(set().union(*given)):
        has_it = np.array([name in names for names in given])
        has_only_it = np.array([names == {name} for names in given])
        clearest = has_only_it if has_only_it.sum() >= FEWEST_REPORTS else has_it
        reason = Reason(
            int(has_it.sum()), told[name] if name in told else _is_offence(dataset, is_flagged, clearest)
        )
        about_offence |= has_it & reason.is_offence
        if name != RARE and not PLAIN_NAME.fullmatch(name):
            continue
        is_new = name != RARE and name not in built_in
        if is_new and reason.conversations >= FEWEST_FOR_A_CATEGORY and is_quiet.sum() >= FEWEST_REPORTS:
            labels = np.select([has_it, is_quiet], [1, 0], -1)
            reason = _with_category(reason, dataset.with_reports(labels), features, base)
        is_taken = name in RESERVED or (name == SEVERE and is_new)
        reasons[f"{name} (reason)" if is_taken else name] = reason
    return reasons, np.where((dataset.reported == 1) & ~about_offence, -1, dataset.reported)


def _spelt_alike(reason: str) -> str:
    return " ".join(reason.casefold().split())


def _is_offence(dataset: Dataset, is_flagged: Array, chosen: Array) -> bool:
    """Against quiet conversations of the same lengths."""
    quiet = dataset.reported == 0
    if not quiet.any():
        return True

    def expected(rate: float, among: Array) -> Array:
        return 1 - (1 - rate) ** dataset.sizes[among]

    rate = optimize.minimize_scalar(
        lambda tried: (expected(tried, quiet).mean() - is_flagged[quiet].mean()) ** 2,
        bounds=(0, 1),
        options={"xatol": 1e-7},
    ).x
    chances = expected(rate, chosen)
    excess = is_flagged[chosen].sum() - chances.sum()
    return bool(excess >= max(LEAST_EXCESS * (1 - chances).sum(), 2 * np.sqrt(chances @ (1 - chances))))


def _with_category(reason: Reason, dataset: Dataset, features: Features, base: LinearHead) -> Reason:
    """Fit the papers' problem, with this reason as the bag's label.

    One about offence starts from the base's logit.
    """
    is_known = dataset.reported >= 0
    share = float(np.average(dataset.reported[is_known], weights=dataset.weights[is_known]))
    likelihood = ReportLikelihood(dataset, RATE, FALSE_SHARE * share)
    start_weight = reason.is_offence * base.weight[0]
    start = features.vectors() @ start_weight
    shift = optimize.minimize_scalar(
        lambda tried: likelihood.losses(start + tried)[0].sum(), bounds=(-30, 15)
    ).x
    evidence = likelihood.evidence(features, start + shift)

    changes = [features.changes(weights) for weights in cross_validate([evidence], PRIOR_STD)]
    worst = np.array([dataset.worst(start + shift + change) for change in changes])
    scores = expit(worst[evidence.folds, np.arange(len(evidence.folds))][is_known])
    labels = dataset.reported[is_known]
    step = features.step(fit([evidence], PRIOR_STD))
    step = step._replace(weight=step.weight + start_weight, bias=step.bias + np.float32(shift))
    threshold = float(np.clip(best_threshold(scores, labels), 1e-4, 1 - 1e-4))
    [held_out_auc] = auc(labels == 1, scores, np.ones((1, len(labels))))
    return reason._replace(category=Category(step, threshold), auc=float(held_out_auc))
