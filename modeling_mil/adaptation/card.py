"""The report card: what an adaptation gained, what it kept, and what it learned."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from ..audit.words import in_points, with_interval
from ..evaluation.against_starter import (
    NO_GAIN,
    TOO_FEW,
    Ranking,
    compare_rankings,
    flags_kept,
    must_flag_lines,
    ranking_in_words,
)
from ..evaluation.behaviour import THREATS
from ..evaluation.mentions import check_mentions
from ..evaluation.world_cases import GRAVE
from ..hub.finding import STARTER
from ..model.linear import LinearBackend, Pass
from .forecast import forecast
from .learned_words import learned_words
from .learning import Learned
from .material import Material
from .readings import Readings

CARD_FILE = "report_card"  # .txt and .json. They hold users' words, and are never pushed.
LEAST_KEPT, MENTIONS_RISE, LEAST_AUC = 0.9, 0.02, 0.6
UNKNOWN = "unknown"


class ReportCard(dict[str, Any]):
    """The figures, as plain data. Printed, it is the card in words."""

    def __str__(self) -> str:
        source = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
        template = Environment(trim_blocks=True, undefined=StrictUndefined).from_string(source)
        return template.render(
            in_words=ranking_in_words, in_points=in_points, with_interval=with_interval, **self
        ).rstrip()

    def save(self, folder: Path) -> None:
        for suffix, text in ((".txt", str(self)), (".json", json.dumps(self, indent=2))):
            (folder / CARD_FILE).with_suffix(suffix).write_bytes(
                f"{text}\n".encode("utf-8", "backslashreplace")
            )


def report_card(
    name: str,
    old: LinearBackend,
    new: LinearBackend,
    material: Material,
    readings: Readings,
    learned: Learned,
    must_flag: Sequence[str],
    seen_labels: int,
) -> ReportCard:
    """`seen_labels` counts those of the sample that the old model had learned from."""

    @cache  # the check of mentions asks for the same texts twice, before and after
    def flags_of(texts: tuple[str, ...]) -> list[list[bool]]:
        windows = old.windows_of(list(texts))
        passes: list[Pass] = list(old.encoder.passes(list(windows.distinct), False))
        return [
            [
                bool(own.logits[0] >= Readings.cut_of(model.settings))
                for own in model.readings(windows, passes, False)
            ]
            for model in (old, new)
        ]

    plain_abuse, grave = tuple(must_flag_lines()), (*THREATS, *chain(*GRAVE.values()))
    before = readings.logits >= readings.cut
    after = readings.corrected(*learned.corrections, moved=learned.moved) >= readings.cut + learned.moved
    was_dismissed = np.isin(np.arange(len(before)), material.rows[material.decided == 0])
    card = ReportCard(
        started_from="the starter" if name == STARTER else name,
        changed=bool(learned.corrections),
        threshold={"before": old.settings.instance_threshold, "after": new.settings.instance_threshold},
        sample=learned.samples and forecast(learned.samples),
        rankings={"reports": _held_out_ranking(material, readings, learned)} if learned.reports else {},
        settings={"reports": learned.reports.settings} if learned.reports else {},
        reported_share=learned.reports and learned.reports.settings["reported_share"],
        chosen_decisions=int(((material.decided >= 0) & (material.drawn == 0)).sum()),
        reasons={
            name: {key: own for key, own in reason._asdict().items() if key != "score"}
            for name, reason in learned.reasons.items()
        },
        flagged_share={
            key: float(np.average(own, weights=material.copies()))
            for key, own in (("before", before), ("after", after))
        },
        own_flags=flags_kept(material.texts, (before & ~was_dismissed).tolist(), after.tolist()),
        grave=flags_kept(grave, *flags_of(grave)),
        must_flag=flags_kept(plain_abuse, *flags_of(plain_abuse)),
        own_lines=len(must_flag),
        own_lines_missed=[
            line
            for line, flagged in zip(must_flag, flags_of(tuple(must_flag))[1], strict=True)
            if not flagged
        ],
        words=learned_words(old, material, learned.corrections, learned.moved),
        mentions={
            key: check_mentions(lambda texts, side=side: flags_of(tuple(texts))[side])  # type: ignore[misc]
            for side, key in enumerate(("before", "after"))
        },
    )
    card["verdict"] = _verdict(card)
    has_unused_reports = not learned.reports and (learned.reported == 1).any()
    card["warnings"] = list(_warnings(card, has_unused_reports, seen_labels))
    return card


def _verdict(card: ReportCard) -> str:
    """Decisions that people chose to make say nothing of the messages that nobody looked at."""
    if not card["changed"]:
        return NO_GAIN
    if card["sample"]:
        return card["sample"]["verdict"]
    return UNKNOWN if card["chosen_decisions"] else card["rankings"]["reports"]["verdict"]


def _held_out_ranking(material: Material, readings: Readings, learned: Learned) -> Ranking:
    """Each conversation is scored by the fit that did not see it."""
    assert learned.reports
    folds = learned.reports.folds
    worst = np.array([material.worst(readings.floored(own)) for own in learned.reports.held_out])
    return compare_rankings(
        learned.reported, material.worst(readings.logits), worst[folds, np.arange(len(folds))]
    )


def _warnings(card: ReportCard, has_unused_reports: bool, seen_labels: int) -> Iterator[str]:
    lost, own, ranking = card["must_flag"], card["own_flags"], card["rankings"].get("reports")
    rates = [card["mentions"][key]["false_flag_rate"] for key in ("before", "after")]
    if lost["lost"]:
        missing = lost["flagged_before"] - lost["kept"]
        yield f"It no longer flags {missing} of our lines of plain abuse, such as {lost['lost'][0]!r}."
    if missed := card["own_lines_missed"]:
        yield f"It misses {len(missed)} of your must-flag lines, such as {missed[0]!r}."
    if not card["sample"] and own["kept"] < LEAST_KEPT * own["flagged_before"]:
        yield f"It keeps only {own['kept']} of the {own['flagged_before']} flags that nobody dismissed."
    if ranking and ranking["interval"] and ranking["after"] < ranking["before"]:
        yield f"It ranks held-out reports worse than {card['started_from']} does."
    if rates[1] > rates[0] + MENTIONS_RISE:
        yield (
            f"It flags {rates[1]:.0%} of neutral mentions of groups, up from {rates[0]:.0%}. Read the "
            "raised words."
        )
    if card["verdict"] == TOO_FEW:
        yield "There are too few labels to check a gain. Collect more, and adapt again."
    if has_unused_reports:
        yield (
            "The reports of offence were not used: there are too few of them, or too few other conversations."
        )
    if seen_labels:
        yield (
            f"{card['started_from']} had learned from {seen_labels} of the sample's labels, so these "
            "figures are too good. Start from the starter."
        )
    if weak := [name for name, reason in card["reasons"].items() if (reason["auc"] or 1) < LEAST_AUC]:
        yield (
            f"The score for {weak[0]!r} is little better than chance. Its reports may not show in the words."
        )
