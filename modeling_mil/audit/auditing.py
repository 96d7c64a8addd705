"""A labelled sample and a model, to the figures that a lead must report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from ..data.splitting import seconds_of
from ..errors import InputError
from ..model.correction import Array
from ..model.flags import flagged
from ..records import Decision
from ..scoring.reflagging import with_threshold
from ..scoring.scorer import Scorer
from .estimates import FEWEST_FLAGS, Labels, labels_to_halve
from .learned_labels import mark_of, marks_in

CURVE = [round(0.02 * step, 2) for step in range(5, 50)] + [0.99, 0.995]
SUSPICIOUS = 0.02  # a p-value under which the unlabelled rows are taken to differ from the others
DAY = 86400


@dataclass
class Scored:
    """A sample's messages under one model. Each is scored alone."""

    scorer: Scorer
    rows: Sequence[Decision]

    def __post_init__(self) -> None:
        bags = [
            {"id": row["bag_id"], "texts": [row["text"]], "instance_authors": [row.get("author")]}
            for row in self.rows
        ]
        predictions = self.scorer.predict(bags, 1024)
        self.scores = np.array([bag["instances"][0]["score"] for bag in predictions])
        self.flags = np.array([bag["instances"][0]["flagged"] for bag in predictions])
        self.always, self.ever = (
            np.array([flagged(bag, policy)["instances"][0]["flagged"] for bag in predictions])
            for policy in (with_threshold(self.scorer.policy, own) for own in (np.inf, 1e-300))
        )

    def flags_at(self, thresholds: Any) -> Array:
        """`[thresholds, messages]`, with the rest of the policy as it is."""
        return self.always | (self.ever & (self.scores >= np.array(thresholds)[:, None]))


class Audit:
    def __init__(self, name: str, entries: Sequence[Decision], scorer: Scorer) -> None:
        sampled = sorted(
            (own for own in entries if "weight" in own),
            key=lambda own: (own["bag_id"], own["instance_key"], own["weight"]),
        )
        self.name, self.rows = name, [own for own in sampled if "text" in own]
        self.erased = len(sampled) - len(self.rows)
        self.known = np.array([row["label"] is not None for row in self.rows], bool)
        if not self.known.any():
            cure = (
                "Have reviewers decide them"
                if self.rows
                else "Draw one with `mil sample` or `mil serve --sample_share`"
            )
            raise InputError(f"{name} has {'no labels on its sample' if self.rows else 'no sample'}. {cure}.")
        self.scored, self.weights = Scored(scorer, self.rows), np.array([row["weight"] for row in self.rows])
        weights = self.weights.copy()
        for side in (
            self.scored.flags,
            ~self.scored.flags,
        ):  # labelled rows stand in for the others of their side
            weights[side] *= weights[side].sum() / (weights[side & self.known].sum() or 1)
        self.labels = Labels(
            np.array([row["label"] == 1 for row in self.rows])[self.known], weights[self.known]
        )
        self.flags = self.scored.flags[self.known]

    def report(self, precision: float | None = None, baseline: Scorer | None = None) -> dict[str, Any]:
        scorer, messages, days = self.scored.scorer, float(self.weights.sum()), self._days()
        share = float(np.average(self.scored.flags, weights=self.weights))
        curve = self.labels.curve(at := self.scored.flags_at(CURVE)[:, self.known])
        report: dict[str, Any] = {
            **self.labels.figures(self.flags),
            "sample": self.name,
            "model": scorer.fingerprint,
            "threshold": scorer.policy.threshold or scorer.settings.instance_threshold,
            "labelled": int(self.known.sum()),
            "unlabelled": int((~self.known).sum()),
            "abuse": int(self.labels.is_abuse.sum()),
            "messages": round(messages),
            "days": days,
            "flagged_share": share,
            "flags_a_day": days and share * messages / days,
            "labels_to_halve": labels_to_halve(int(self.known.sum()), messages),
            "curve": [
                {
                    "threshold": threshold,
                    "precision": own,
                    "recall": recall,
                    "flagged_share": part,
                    "flags_a_day": days and part * messages / days,
                }
                for threshold, own, recall, part, flags in zip(
                    CURVE, *(own.tolist() for own in curve), at, strict=True
                )
                if flags.any()
            ],
            "warnings": [*self._warnings(), *self._learned(scorer, "The model")],
        }
        if precision is not None:
            report["goal"] = {"precision": precision, **self._threshold_for(precision)}
        if baseline:
            flags = Scored(baseline, self.rows).flags[self.known]
            report["baseline"] = {
                **self.labels.figures(flags),
                "model": baseline.fingerprint,
                "flagged_share": self.labels.flagged_share(flags),
            }
            report["change"] = self.labels.changes(flags, self.flags)
            report["warnings"] += self._learned(baseline, "The baseline")
        return report

    def against(self, earlier: "Audit") -> dict[str, Any]:
        old, new = earlier.labels.shares(earlier.flags), self.labels.shares(self.flags)
        return {name: new[name].change_from(old[name]) for name in new}

    def _threshold_for(self, precision: float) -> dict[str, Any]:
        """The lowest that reaches it, on enough labels to say so."""
        thresholds = np.unique(np.floor(self.scored.scores[self.known] * 1e4) / 1e4).clip(1e-4)
        flags = self.scored.flags_at(thresholds)[:, self.known]
        reached = np.flatnonzero((self.labels.curve(flags)[0] >= precision) & (flags.sum(1) >= FEWEST_FLAGS))
        if not len(reached):
            return {"threshold": None}
        own = flags[reached[0]]
        figures = self.labels.figures(own) | {"flagged_share": self.labels.flagged_share(own)}
        return {"threshold": float(thresholds[reached[0]]), "there": figures}

    def _days(self) -> float | None:
        """That the traffic spans, by the times of the drawn messages."""
        times = [own for row in self.rows if (own := seconds_of(row.get("time", ""))) is not None]
        span = (max(times) - min(times)) / DAY if len(times) > len(self.rows) / 2 else 0
        return span if span > 0.01 else None

    def _warnings(self) -> Iterator[str]:
        scores, known = self.scored.scores, self.known
        if not known.all() and mannwhitneyu(scores[known], scores[~known]).pvalue < SUSPICIOUS:
            yield (
                f"The {(~known).sum()} unlabelled rows are not missing at random: they score "
                f"{'higher' if np.median(scores[~known]) > np.median(scores[known]) else 'lower'} than the "
                "labelled "
                "ones. The figures may be off by more than their intervals. Label those rows too."
            )
        if self.erased:
            yield f"{self.erased} sampled messages have been erased, and are left out."

    def _learned(self, scorer: Scorer, who: str) -> list[str]:
        marks = marks_in(scorer.stored.config)
        seen = sum(mark_of(row) in marks for row in self.rows if row["label"] is not None)
        return [
            f"{who} learned from {seen} of these {self.known.sum()} labels, so its precision and recall "
            "here are "
            "too good. Draw a new sample to measure it."
        ] * bool(seen)
