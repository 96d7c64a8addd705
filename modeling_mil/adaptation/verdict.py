"""The one verdict on an adapted model, and its reason."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..audit.estimates import FEWEST_FLAGS, Labels
from ..evaluation import comparison
from ..evaluation.comparison import (
    FEWEST_OF_A_CLASS,
    GAIN,
    LOSS,
    NO_GAIN,
    TOO_FEW,
    UNCLEAR,
    compare,
    verdict_of,
)
from .learning import SampleScores

UNKNOWN = "unknown"
DONT_DEPLOY = "don't deploy"
FAR_MORE = 1000  # traffic is to come, so even a message that was sure to be drawn only stands for others
# Of the flags on our written lines. A community may well let some of the plain insults pass.
LEAST_GRAVE_KEPT = 0.9
LEAST_PLAIN_KEPT = 0.6
MOST_EVERYDAY_FLAGS = 1
MOST_EVERYDAY_LABELS = 0.5  # of the labels on everyday talk that may say abuse
FEWEST_EVERYDAY_LABELS = 3
FEWEST_DISMISSALS = 30


class Verdict(NamedTuple):
    """Whether to use the adapted model, and why."""

    value: str
    reason: str


def forecast(sample: SampleScores) -> dict[str, Any]:
    """Give what the new model will do on new traffic, by labels that its fit did not see."""
    labels = Labels(sample.is_abuse, sample.weights * FAR_MORE)
    flags = {"before": sample.before >= 0, "after": sample.after >= 0}
    changes = labels.changes(flags["before"], flags["after"])
    f1 = compare(partial(comparison.f1, sample.is_abuse), flags["before"], flags["after"], sample.weights)
    ranking = compare(
        partial(comparison.average_precision, sample.is_abuse), sample.before, sample.after, sample.weights
    )
    verdicts = {verdict_of(f1), verdict_of(ranking)}
    verdict = UNCLEAR
    if np.array_equal(sample.before, sample.after):
        verdict = NO_GAIN
    elif max(map(np.sum, flags.values())) < FEWEST_FLAGS or sample.is_abuse.sum() < FEWEST_OF_A_CLASS:
        verdict = TOO_FEW
    elif verdict_of(ranking) == LOSS:
        verdict = LOSS
    elif GAIN in verdicts and (ranking["estimate"] or 0) >= 0:
        verdict = GAIN
    return {
        "labels": len(sample.before),
        "gain": changes["precision"],
        "recall_change": changes["recall"],
        "f1_change": f1,
        "ranking_change": ranking,
        "verdict": verdict,
        **{
            side: labels.figures(of_side) | {"flagged_share": labels.flagged_share(of_side)}
            for side, of_side in flags.items()
        },
    }


def verdict_on(card: Mapping[str, Any]) -> Verdict:
    """Judge a report card's figures. Any harm outweighs a gain."""
    base = card["started_from"]
    if not card["changed"]:
        return Verdict(
            NO_GAIN,
            f"Nothing held up on labels that the fit did not see, so the overall score is that of {base}.",
        )
    if harms := list(_harms(card)):
        return Verdict(DONT_DEPLOY, " ".join(harms))
    if card["sample"]:
        value = card["sample"]["verdict"]
    elif card["chosen_decisions"]:
        return Verdict(
            UNKNOWN, "The decisions were not drawn by chance, so they can't show a gain. A sample can."
        )
    else:
        value = card["rankings"]["reports"]["verdict"]
    reasons = {
        GAIN: f"This model finds your abuse better than {base}. Read the words below, and then use it.",
        LOSS: f"This model is worse than {base}. Keep {base}.",
        TOO_FEW: "There are too few labels to check a gain. Collect more, and adapt again.",
    }
    return Verdict(value, reasons.get(value, f"It is not proven that this model is better than {base}."))


def _harms(card: Mapping[str, Any]) -> Iterator[str]:
    everyday = card["everyday"]
    if len(everyday["newly_flagged"]) > MOST_EVERYDAY_FLAGS:
        yield (
            f"It flags everyday talk, such as {everyday['newly_flagged'][0]!r}. Look for harmless "
            "messages marked as abuse."
        )
    elif everyday["marked_as_abuse"] >= max(
        FEWEST_EVERYDAY_LABELS, MOST_EVERYDAY_LABELS * everyday["labelled"]
    ):
        yield (
            f"{everyday['marked_as_abuse']} labels mark everyday talk, such as {everyday['example']!r}, "
            "as abuse. Decide those again."
        )
    for name, least, kind in (("grave", LEAST_GRAVE_KEPT, "grave"), ("must_flag", LEAST_PLAIN_KEPT, "plain")):
        if card[name]["kept"] < least * card[name]["flagged_before"]:
            yield (
                f"It no longer flags {kind} abuse, such as {card[name]['lost'][0]!r}. Look for abuse "
                "among the dismissed messages."
            )
    decided = card["decided_flags"]
    if decided["dismissed"] >= FEWEST_DISMISSALS and not decided["confirmed"]:
        yield (
            f"All {decided['dismissed']} decisions on flagged messages dismiss them, which would teach it "
            "to pass plain abuse. Have another person check some."
        )
    if missed := card["own_lines_missed"]:
        yield f"It misses {len(missed)} of your must-flag lines, such as {missed[0]!r}."
