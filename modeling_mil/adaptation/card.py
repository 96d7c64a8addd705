"""The report card: what an adaptation gained, what it kept, and what it learned."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Template
from scipy.special import expit

from ..evaluation.against_starter import (
    NO_GAIN,
    TOO_FEW,
    Ranking,
    compare_rankings,
    flags_kept,
    must_flag_lines,
    ranking_in_words,
)
from ..evaluation.mentions import check_mentions
from ..hub.finding import STARTER
from ..model.correction import Array, Correction
from ..model.linear import LinearBackend
from ..scoring.scorer import Scorer
from .features import Readings
from .learned_words import learned_words
from .lessons import Lesson
from .sample import Sample

CARD_FILE = "report_card"  # .txt and .json. They hold users' words, and are never pushed.
LEAST_KEPT, MENTIONS_RISE = 0.9, 0.02


class ReportCard(dict[str, Any]):
    """The figures, as plain data. Printed, it is the card in words."""

    def __str__(self) -> str:
        template = Template(Path(__file__).with_suffix(".txt").read_text(encoding="utf-8"), trim_blocks=True)
        return template.render(in_words=ranking_in_words, **self)

    def save(self, folder: Path) -> None:
        for suffix, text in ((".txt", str(self)), (".json", json.dumps(self, indent=2))):
            (folder / CARD_FILE).with_suffix(suffix).write_bytes(
                f"{text}\n".encode("utf-8", "backslashreplace")
            )


def report_card(
    name: str,
    scorer: Scorer,
    sample: Sample,
    readings: Readings,
    lessons: Mapping[str, Lesson],
    must_flag: Sequence[str],
) -> ReportCard:
    assert isinstance(scorer.backend, LinearBackend)
    corrections: list[Correction] = [step for own in lessons.values() for step in own.corrections]
    backend, threshold = scorer.backend, scorer.settings.instance_threshold

    def flags(own: Readings) -> tuple[Array, Array]:
        return expit(own.logits) >= threshold, expit(own.corrected(*corrections)) >= threshold

    @cache  # the check of mentions asks for the same texts twice, before and after
    def flags_of(texts: tuple[str, ...]) -> list[list[bool]]:
        return [own.tolist() for own in flags(Readings.of(backend, texts))]

    plain_abuse = tuple(must_flag_lines())
    before, after = flags(readings)
    was_dismissed = np.isin(np.arange(len(before)), sample.rows[sample.decided == 0])
    rankings = {kind: _held_out_ranking(kind, sample, readings.logits, own) for kind, own in lessons.items()}
    first = next(iter(kind for kind, own in lessons.items() if own.corrections), None)
    card = ReportCard(
        started_from="the starter" if name == STARTER else name,
        verdict=rankings[first]["verdict"] if first else NO_GAIN,
        changed=bool(corrections),
        rankings=rankings,
        settings={kind: own.settings for kind, own in lessons.items()},
        reported_share=lessons["reports"].settings["reported_share"] if "reports" in lessons else None,
        flagged_share={
            key: float(np.average(own, weights=sample.copies()))
            for key, own in (("before", before), ("after", after))
        },
        own_flags=flags_kept(sample.texts, (before & ~was_dismissed).tolist(), after.tolist()),
        must_flag=flags_kept(plain_abuse, *flags_of(plain_abuse)),
        own_lines=len(must_flag),
        own_lines_missed=[
            line
            for line, flagged in zip(must_flag, flags_of(tuple(must_flag))[1], strict=True)
            if not flagged
        ]
        if must_flag
        else [],
        words=learned_words(backend, sample, corrections),
        mentions={
            key: check_mentions(lambda texts, side=side: flags_of(tuple(texts))[side])  # type: ignore[misc]
            for side, key in enumerate(("before", "after"))
        },
    )
    card["warnings"] = list(
        _warnings(card, has_unused_reports="reports" not in lessons and (sample.reported == 1).any())
    )
    return card


def _held_out_ranking(kind: str, sample: Sample, logits: Array, lesson: Lesson) -> Ranking:
    """Each conversation is scored by the fit that did not see it."""
    if kind == "reports":
        worst = np.array([sample.worst(own) for own in lesson.held_out])
        return compare_rankings(
            sample.reported, sample.worst(logits), worst[lesson.folds, np.arange(len(lesson.folds))]
        )
    after = lesson.held_out[lesson.folds[sample.bag_of_message], sample.rows]
    return compare_rankings(sample.decided, logits[sample.rows], after)


def _warnings(card: ReportCard, has_unused_reports: bool) -> Iterator[str]:
    lost, own, mentions = card["must_flag"], card["own_flags"], card["mentions"]
    rates = [mentions[key]["false_flag_rate"] for key in ("before", "after")]
    worse = [
        kind
        for kind, ranking in card["rankings"].items()
        if ranking["interval"] and ranking["after"] < ranking["before"]
    ]
    if lost["lost"]:
        yield (
            f"DO NOT DEPLOY UNREAD: the new model misses {lost['flagged_before'] - lost['kept']} "
            f"lines of plain abuse that the old one flags, such as {lost['lost'][:2]}."
        )
    if missed := card["own_lines_missed"]:
        yield (
            f"DO NOT DEPLOY UNREAD: the new model misses {len(missed)} of your must-flag lines, "
            f"such as {missed[:2]}."
        )
    if own["kept"] < LEAST_KEPT * own["flagged_before"]:
        yield f"The new model keeps only {own['kept']} of the {own['flagged_before']} flags on your messages."
    if worse:
        yield (
            f"On held-out {' and '.join(worse)}, the new model ranks worse than "
            f"{card['started_from']}. Prefer that one."
        )
    if rates[1] > rates[0] + MENTIONS_RISE:
        yield (
            f"It now flags {rates[1]:.0%} of neutral mentions of groups, up from {rates[0]:.0%}. "
            "Read the raised words."
        )
    if card["verdict"] == TOO_FEW:
        yield "There are too few labels to check a gain. Collect more, and adapt again."
    if has_unused_reports:
        yield "The reports were not used: there are too few of them, or too few other conversations."
