"""A labelled sample and the flags on it, to the figures that a lead must report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.splitting import seconds_of
from ..errors import InputError
from ..evaluation.thresholds import Goal, weighted_threshold
from ..inference.reflagging import with_threshold
from ..inference.scorer import Scorer
from ..model.correction import Array
from ..model.flags import flagged
from ..records import Decision
from .estimates import FEWEST_FLAGS, Labels, labels_to_halve
from .learned_labels import count_learned
from .samples import pooled, usable_labels

CURVE = [round(0.02 * step, 2) for step in range(5, 50)] + [0.99, 0.995]
DAY = 86400


@dataclass(frozen=True)
class Flags:
    """What one model under one policy says of a sample's messages."""

    model: str
    threshold: float | None
    scores: Array
    flags: Array
    always: Array  # flagged at any threshold, as by a phrase
    never: Array  # flagged at none, as a trusted author is
    were_run: bool
    learned: int = 0  # the number of these labels that the model has learned from

    @classmethod
    def as_run(cls, rows: Sequence[Decision]) -> "Flags":
        """Give the flags that the messages had when they were drawn."""
        drawings = [row["drawing"] for row in rows]
        [(threshold, _)] = Counter(drawing["threshold"] for drawing in drawings).most_common(1)
        return cls(
            " and ".join(dict.fromkeys(row.get("model", "unknown") for row in rows)),
            threshold,
            scores=np.array([drawing["score"] for drawing in drawings]),
            flags=np.array([drawing["flagged"] for drawing in drawings]),
            always=np.array([drawing["always"] for drawing in drawings]),
            never=np.array([drawing["never"] for drawing in drawings]),
            were_run=True,
        )

    @classmethod
    def of(cls, scorer: Scorer, rows: Sequence[Decision]) -> "Flags":
        """Score each message anew, alone."""
        if changed := sum("is_changed" in row for row in rows):
            raise InputError(
                f"{changed} texts of the sample have changed since it was drawn, so no model can score them. "
                "Copy the labels into the file that `mil sample` wrote, and save it as CSV UTF-8."
            )
        bags = [
            {"id": row["bag_id"], "texts": [row["text"]], "instance_authors": [row.get("author")]}
            for row in rows
        ]
        predictions = scorer.predict(bags, 1024)

        def flags_at(threshold: float) -> Array:
            policy = with_threshold(scorer.policy, threshold)
            return np.array([flagged(bag, policy)["instances"][0]["flagged"] for bag in predictions])

        return cls(
            scorer.fingerprint,
            scorer.threshold,
            np.array([bag["instances"][0]["score"] for bag in predictions]),
            np.array([bag["instances"][0]["flagged"] for bag in predictions]),
            always=flags_at(np.inf),
            never=~flags_at(1e-300),
            were_run=False,
            learned=count_learned(scorer.files.config, rows),
        )

    @property
    def ranks(self) -> Array:
        """Give scores from which any threshold gives the flags, with the rest of the policy as it is."""
        return np.select([self.always, self.never], [2.0, -1.0], self.scores)

    def at(self, threshold: float) -> "Flags":
        """Give the flags that another threshold would make of the same scores."""
        return replace(self, threshold=threshold, flags=self.ranks >= threshold)


def sampled_rows(name: str, entries: Sequence[Decision]) -> list[Decision]:
    """Give a source's sample, pooled. Refuses one that has no label."""
    rows = pooled(entries)
    if not rows:
        raise InputError(f"{name} has no sample. Draw one with `mil sample` or `mil serve --sample_share`.")
    if all(row["label"] is None for row in rows):
        raise InputError(f"{name} has no labels on its sample. Have reviewers decide them.")
    return rows


class Audit:
    """The figures of one sample. It refuses to give any from labels that are not missing at random."""

    def __init__(self, name: str, rows: Sequence[Decision], flags: Flags) -> None:
        self.name = name
        self.rows = rows
        self.all_flags = flags
        self.weights = np.array([row["weight"] for row in rows])
        self.used, weights, self.note = usable_labels(rows, flags.scores, flags.flags)
        if not self.used.any():
            raise InputError(
                f"{name} gives no figures yet. {self.note} Label the sample's rows in their order, "
                "and skip none."
            )
        self.labels = Labels(np.array([row["label"] == 1 for row in rows])[self.used], weights)
        self.flags = flags.flags[self.used]

    def report(self, goal: Goal | None = None, baseline: Flags | None = None) -> dict[str, Any]:
        """Give every figure as plain data, with the threshold for `goal` and the change from `baseline`."""
        messages = float(self.weights.sum())
        days = self._days()
        share = float(np.average(self.all_flags.flags, weights=self.weights))
        labelled = int(self.used.sum())
        report: dict[str, Any] = {
            **self.labels.figures(self.flags),
            "sample": self.name,
            "model": self.all_flags.model,
            "threshold": self.all_flags.threshold,
            "flags_were_run": self.all_flags.were_run,
            "labelled": labelled,
            "unlabelled": len(self.rows) - labelled,
            "abuse": int(self.labels.is_abuse.sum()),
            "messages": round(messages),
            "days": days,
            "flagged_share": share,
            "flags_a_day": days and share * messages / days,
            "labels_to_halve": labels_to_halve(labelled, messages),
            "curve": self._curve(days and messages / days),
            "warnings": [*filter(None, [self.note]), *self._learned(self.all_flags, "The model")],
        }
        if goal:
            report["goal"] = self.threshold_for(goal)
        if baseline:
            flags = baseline.flags[self.used]
            report["baseline"] = {**self._figures_of(flags), "model": baseline.model}
            report["change"] = self.labels.changes(flags, self.flags)
            report["warnings"] += self._learned(baseline, "The baseline")
        return report

    def against(self, earlier: "Audit") -> dict[str, Any]:
        """Give each figure's change since an earlier sample."""
        old = earlier.labels.shares(earlier.flags)
        return {name: share.change_from(old[name]) for name, share in self.labels.shares(self.flags).items()}

    def threshold_for(self, goal: Goal) -> dict[str, Any]:
        """Give the threshold that meets the goal, on enough labels to say so, and the figures there."""
        asked = {"precision": goal.precision, "recall": goal.recall}
        ranks = np.floor(self.all_flags.ranks[self.used] * 1e4) / 1e4
        threshold = weighted_threshold(ranks, self.labels.is_abuse, self.labels.weights, goal, FEWEST_FLAGS)
        if threshold is None or not 0 < threshold <= 1:
            return asked | {"threshold": None}
        return asked | {"threshold": threshold, "there": self._figures_of(ranks >= threshold)}

    def _figures_of(self, flags: Array) -> dict[str, Any]:
        return {**self.labels.figures(flags), "flagged_share": self.labels.flagged_share(flags)}

    def _curve(self, messages_a_day: float | None) -> list[dict[str, Any]]:
        ranks = self.all_flags.ranks[self.used]
        curve = []
        for threshold in (threshold for threshold in CURVE if ranks.max() >= threshold):
            there = self._figures_of(ranks >= threshold)
            point = {"threshold": threshold, "flagged_share": there["flagged_share"]}
            for name in ("precision", "recall"):
                point[name] = there[name]["estimate"] or 0.0
                point[f"{name}_interval"] = [there[name]["low"], there[name]["high"]]
            curve.append(point | {"flags_a_day": messages_a_day and messages_a_day * there["flagged_share"]})
        return curve

    def _days(self) -> float | None:
        """Give the days that the traffic spans, by the times of the drawn messages."""
        times = [
            seconds
            for row in self.rows
            if (seconds := seconds_of(row.get("time", row.get("drawn_at", "")))) is not None
        ]
        span = (max(times) - min(times)) / DAY if len(times) > len(self.rows) / 2 else 0
        return span if span > 0.01 else None

    def _learned(self, flags: Flags, who: str) -> list[str]:
        if not flags.learned:
            return []
        return [
            f"{who} learned from {flags.learned} of these {self.used.sum()} labels, so its precision and "
            "recall here are too good. Draw a new sample to measure it."
        ]
