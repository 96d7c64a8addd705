"""The report card: what an adaptation gained, what it kept, and which words it learned."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from scipy.special import expit, logit

from ..audit.summary import in_points, with_interval
from ..evaluation.checks import check_mentions, everyday_lines, flags_kept, mention_texts, must_flag_lines
from ..evaluation.comparison import Ranking, compare_rankings, ranking_in_words
from ..inference.scorer import Scorer
from ..model.correction import Array, stepped
from ..model.linear import LinearHead
from .dataset import Dataset
from .embeddings import Embedded
from .features import FEWEST_CONVERSATIONS
from .learning import SILENCE_FALL, Learned
from .safety import grave_lines
from .verdict import forecast, verdict_on

CARD_FILE = "report_card"  # .txt and .json. They hold users' words, and are never pushed.
MENTIONS_RISE = 0.02
LEAST_AUC = 0.6
MOST_WORDS = 4000
SHOWN = 15
LEAST_CHANGE = 0.3  # in logits
Words = list[dict[str, str | float]]


class ReportCard(dict[str, Any]):
    """The figures, as plain data. Printed, it is the card in words."""

    def __str__(self) -> str:
        source = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8")
        template = Environment(trim_blocks=True, undefined=StrictUndefined).from_string(source)
        return template.render(
            in_words=ranking_in_words, in_points=in_points, with_interval=with_interval, **self
        ).rstrip()

    def save(self, folder: Path) -> None:
        """Write the card into a model's folder, as text and as JSON."""
        for suffix, text in ((".txt", str(self)), (".json", json.dumps(self, indent=2))):
            (folder / CARD_FILE).with_suffix(suffix).write_bytes(
                f"{text}\n".encode("utf-8", "backslashreplace")
            )


class Checks:
    """Our written lists and the user's own, read once by the base model.

    Any new head can be tried on them.
    """

    def __init__(self, scorer: Scorer, own_lines: Sequence[str] = ()) -> None:
        self.base = scorer.head
        self.cut = float(logit(scorer.settings.instance_threshold))
        self.own_lines = list(own_lines)
        self.texts = [*grave_lines(), *must_flag_lines(), *everyday_lines(), *mention_texts(), *own_lines]
        self.embedded = Embedded.of(scorer, self.texts)

    def figures(self, learned: Learned) -> dict[str, Any]:
        """Compare what the base model and the new one flag among the written lines."""
        before, after = (
            dict(zip(self.texts, (self.embedded.logits(head)[:, 0] >= self.cut).tolist(), strict=True))
            for head in (self.base, learned.head)
        )

        def kept(texts: list[str]) -> Any:
            return flags_kept(texts, [before[text] for text in texts], [after[text] for text in texts])

        return {
            "grave": kept(grave_lines()),
            "must_flag": kept(must_flag_lines()),
            "everyday": {"newly_flagged": [text for text in everyday_lines() if after[text] > before[text]]},
            "own_lines": len(self.own_lines),
            "own_lines_missed": [line for line in self.own_lines if not after[line]],
            "mentions": {
                "before": check_mentions(lambda texts: [before[text] for text in texts]),
                "after": check_mentions(lambda texts: [after[text] for text in texts]),
            },
        }


def report_card(
    base_name: str, dataset: Dataset, texts: Embedded, learned: Learned, checks: Checks
) -> ReportCard:
    """Measure the new model against its base, and give the verdict."""
    logits = texts.logits(checks.base)[:, 0]
    before = logits >= checks.cut
    after = texts.logits(learned.head)[:, 0] >= checks.cut
    was_dismissed = np.isin(np.arange(len(before)), dataset.rows[dataset.decided == 0])
    on_flags = dataset.decided[before[dataset.rows]]
    threshold = checks.base.settings.instance_threshold
    rankings = {"reports": _held_out_ranking(dataset, logits, checks.cut, learned)} if learned.reports else {}
    card = ReportCard(
        started_from=base_name,
        changed=learned.is_changed,
        threshold={"before": threshold, "after": threshold},
        sample=learned.sample and forecast(learned.sample),
        rankings=rankings,
        settings={"reports": learned.reports.settings} if learned.reports else {},
        reported_share=learned.reports and learned.reports.settings["reported_share"],
        chosen_decisions=int(((dataset.decided >= 0) & (dataset.drawn == 0)).sum()),
        decided_flags={"confirmed": int((on_flags == 1).sum()), "dismissed": int((on_flags == 0).sum())},
        reasons={
            name: {
                "conversations": reason.conversations,
                "is_offence": reason.is_offence,
                "threshold": reason.category and reason.category.threshold,
                "auc": reason.auc,
            }
            for name, reason in learned.reasons.items()
        },
        flagged_share={
            side: float(np.average(flags, weights=dataset.copies()))
            for side, flags in (("before", before), ("after", after))
        },
        own_flags=flags_kept(dataset.texts, (before & ~was_dismissed).tolist(), after.tolist()),
        words={"raised": [], "lowered": []},
        **checks.figures(learned),
    )
    card["everyday"] |= _labels_on_everyday_talk(dataset)
    card["verdict"], card["reason"] = verdict_on(card)
    if card["sample"]:
        card["sample"]["verdict"] = card["verdict"]
    card["warnings"] = list(_warnings(card, learned))
    return card


def _held_out_ranking(dataset: Dataset, logits: Array, cut: float, learned: Learned) -> Ranking:
    """Score each conversation by the fit that did not see it."""
    assert learned.reports
    folds = learned.reports.evidence.folds
    worst = np.array(
        [dataset.worst(stepped(logits, changes, SILENCE_FALL, cut)) for changes in learned.reports.held_out]
    )
    return compare_rankings(learned.reported, dataset.worst(logits), worst[folds, np.arange(len(folds))])


def _labels_on_everyday_talk(dataset: Dataset) -> dict[str, Any]:
    everyday = {line.casefold() for line in everyday_lines()}
    decided = [
        (text, label)
        for row, label in zip(dataset.rows.tolist(), dataset.decided.tolist(), strict=True)
        if label >= 0 and (text := dataset.texts[row].casefold().strip(" .!")) in everyday
    ]
    marked = [text for text, label in decided if label]
    return {
        "labelled": len(decided),
        "marked_as_abuse": len(marked),
        "example": marked[0] if marked else None,
    }


def _warnings(card: ReportCard, learned: Learned) -> Iterator[str]:
    """Give what a reader should know, and that does not change the verdict."""
    rates = [card["mentions"][side]["false_flag_rate"] for side in ("before", "after")]
    if rates[1] > rates[0] + MENTIONS_RISE:
        yield (
            f"It flags {rates[1]:.0%} of neutral mentions of groups, up from {rates[0]:.0%}. Read the "
            "raised words."
        )
    if learned.missed_goal:
        yield (
            "No cut reaches the precision that you asked for on this sample, so it has the one with the "
            "best F1."
        )
    if not learned.reports and (learned.reported == 1).any():
        yield (
            "The reports of offence were not used: there are too few of them, or too few other conversations."
        )
    if weak := [name for name, reason in card["reasons"].items() if (reason["auc"] or 1) < LEAST_AUC]:
        yield (
            f"The score for {weak[0]!r} is little better than chance. Its reports may not show in the words."
        )


def learned_words(scorer: Scorer, new: LinearHead, dataset: Dataset) -> dict[str, Words]:
    """Score each common word as a message of its own, so that its terms and its vector both count."""
    holders = Counter(
        word for bag in dataset.bags for word in {*re.findall(r"\w+", " ".join(bag["texts"]).lower())}
    )
    commonest = sorted(holders, key=lambda word: (-holders[word], word))[:MOST_WORDS]
    words = [word for word in commonest if holders[word] >= FEWEST_CONVERSATIONS]
    embedded = Embedded.of(scorer, words)
    before = embedded.logits(scorer.head)[:, 0]
    after = embedded.logits(new)[:, 0]

    def top(sign: int) -> Words:
        # By the change in score, since a fall from almost nothing to nothing matters to nobody.
        order = np.argsort(-sign * (expit(after) - expit(before)))
        chosen = [place for place in order if sign * (after - before)[place] >= LEAST_CHANGE][:SHOWN]
        return [
            {"word": words[place], "before": float(expit(before[place])), "after": float(expit(after[place]))}
            for place in chosen
        ]

    return {"raised": top(1), "lowered": top(-1)}
