"""All that some material teaches, and the model that has learned it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from ..model.correction import Array, Correction, Words
from ..model.linear import LinearBackend
from .features import Features
from .from_samples import SampleLesson, from_samples
from .lessons import FEWEST_REPORTS, Lesson, from_decisions, from_reports
from .material import Material
from .readings import Readings, with_guards
from .reasons import Reason, from_reasons


@dataclass
class Learned:
    reasons: dict[str, Reason]
    reported: Array  # the conversations' labels, without the reports that are not about offence
    reports: Lesson | None = None
    decisions: Sequence[Correction] = ()
    samples: SampleLesson | None = None

    @property
    def corrections(self) -> list[Correction]:
        first, last = (own.corrections if own else [] for own in (self.reports, self.samples))
        return [*first, *self.decisions, *last]

    @property
    def moved(self) -> float:
        return self.samples.moved if self.samples and self.corrections else 0.0

    def applied_to(self, backend: LinearBackend) -> tuple[LinearBackend, dict[str, Any]]:
        """The new model over the same encoder, and what changes in its config."""
        tensors, config = dict(backend.tensors), dict[str, Any]()
        if self.corrections:
            joined = Correction.one_after_another([*filter(None, [backend.correction]), *self.corrections])
            tensors |= {f"correction.{name}": table for name, table in joined._asdict().items()}
            if not backend.correction:
                tensors["classifier.weight"] = np.pad(
                    tensors["classifier.weight"], [(0, 0), (0, 1)], constant_values=1
                )
            config |= {"lessons": len(joined.bias), "learned_terms": len(joined.terms)}
            config["grave_logits"] = with_guards(backend.settings).grave_logits
        if self.moved:
            threshold = float(expit(Readings.cut_of(backend.settings) + self.moved))
            config |= dict.fromkeys(("instance_threshold", "bag_threshold"), threshold)
            config["threshold_moved"] = backend.settings.threshold_moved + self.moved
            config["threshold_source"] = (
                "from a labelled sample, to keep the recall of the model that it started from"
            )
        if any(reason.score for reason in self.reasons.values()):
            config |= _add_categories(backend, self.reasons, tensors)
        settings = backend.settings.of(asdict(backend.settings) | config)
        return replace(backend, settings=settings, tensors=tensors), config


def learn(material: Material, readings: Readings, told: Mapping[str, bool]) -> Learned:
    """Reports first, then decisions, and then samples, each on top of what the others taught."""
    features = Features.of(readings, material)
    learned = Learned(*from_reasons(material, features, readings, told))
    if min((learned.reported == 1).sum(), (learned.reported == 0).sum()) >= FEWEST_REPORTS:
        own = replace(material, reported=learned.reported)
        learned.reports = from_reports(own, features, readings.logits, readings.cut)
    if (is_chosen := (material.decided >= 0) & (material.drawn == 0)).any():
        own = replace(material, decided=np.where(is_chosen, material.decided, -1))
        learned.decisions = from_decisions(
            own, features, readings.corrected(*learned.corrections), readings.cut
        )
    if material.drawn.any():
        learned.samples = from_samples(material, features, readings, readings.corrected(*learned.corrections))
    return learned


def _add_categories(
    backend: LinearBackend, reasons: Mapping[str, Reason], tensors: dict[str, Array]
) -> dict[str, Any]:
    """A reason that was learned before is learned anew. `tensors` are changed in place."""
    thresholds, rows = dict(backend.settings.category_thresholds), {}
    words = backend.reason_words or Words(np.zeros(0, np.int64), np.zeros((0, len(thresholds)), np.float32))
    for column, name in enumerate(thresholds):
        rows[name] = (
            backend.weight[1 + column],
            backend.bias[1 + column],
            Words(words.terms, words.term_weights[:, [column]]),
        )
    learned = {name: reason for name, reason in reasons.items() if reason.score}
    for name, (_, is_offence, score, threshold, _) in learned.items():
        assert score and threshold
        thresholds[name] = threshold
        rows[name] = (
            score.weight[0] + is_offence * backend.weight[0],
            score.bias[0] + is_offence * backend.bias[0],
            score.words,
        )
    weights, biases, columns = zip(*(rows[name] for name in sorted(rows)), strict=True)
    words = Words.side_by_side(columns)
    tensors |= {
        "categories.weight": np.array(weights, np.float32),
        "categories.bias": np.array(biases, np.float32),
    }
    tensors |= {f"reason_words.{name}": table for name, table in words._asdict().items()}
    return {
        "category_thresholds": dict(sorted(thresholds.items())),
        "reasons": sorted({*backend.settings.reasons, *learned}),
        "reason_terms": len(words.terms),
    }
