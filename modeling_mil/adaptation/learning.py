"""From reports and labels to one correction of the base model, and to the scale that its scores keep."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from scipy.stats import mannwhitneyu

from ..errors import InputError
from ..evaluation.thresholds import BEST_F1, Goal, weighted_threshold
from ..model.correction import Array, Correction, guarded, with_severe_floor
from ..model.linear import LinearHead
from .dataset import Dataset
from .embeddings import Embedded
from .features import Features
from .fit import Evidence, cross_validate, fit, folds_of, labelled
from .new_head import with_categories, with_step
from .reasons import Reason, learn_reasons
from .report_likelihood import FEWEST_REPORTS, ReportsFit, fit_reports
from .safety import WrittenLines

EVEN_ODDS_ABOVE = 1.5  # in logits: before any label, a message this far above the threshold has even odds
WRITTEN_WEIGHT = 0.3  # of one of our lines, against a reviewer's label
SILENCE_FALL = 4.0  # the most that reports alone can lower a logit
SIGNIFICANT = 0.01  # a p-value
FEWEST_OF_A_CLASS = 5
SCALES = (0.7, 3.0)  # the least and the most that the fitted logits are stretched by
MOST_FLAGGED = 0.05  # of the traffic, where only a queue shows any of it


class SampleScores(NamedTuple):
    """A sample's labels, and its scores by the base model and the new one, in logits above the threshold."""

    is_abuse: Array
    weights: Array
    before: Array
    after: Array  # each by a fit that did not see its label


@dataclass
class Learned:
    """The adapted head, and what the report card needs to know of its fit."""

    head: LinearHead
    is_changed: bool  # in its overall score
    reasons: dict[str, Reason]
    reported: Array  # the conversations' labels, without the reports that are not about offence
    reports: ReportsFit | None = None
    sample: SampleScores | None = None
    missed_goal: bool = False


def learn(
    dataset: Dataset,
    texts: Embedded,
    written: WrittenLines,
    base: LinearHead,
    goal: Goal = BEST_F1,
    is_offence: Mapping[str, bool] | None = None,
) -> Learned:
    """Fit one correction to all the labels. `texts` are the dataset's, and `base` has its guards."""
    problem = _Problem(dataset, texts, written, base)
    problem.check_agreement()
    reasons, reported = learn_reasons(dataset, problem.of_texts, problem.logits, base, is_offence or {})
    learned = Learned(base, False, reasons, reported)
    if min((reported == 1).sum(), (reported == 0).sum()) >= FEWEST_REPORTS:
        beside = [problem.written_evidence(calibrates=False)]
        learned.reports = fit_reports(
            dataset.with_reports(reported), problem.of_texts, problem.logits, beside
        )
    helpful = learned.reports if learned.reports and learned.reports.helps else None

    step = None
    if len(problem.labels):
        step = problem.from_labels([helpful.evidence] if helpful else [], goal, learned)
    if step is None and helpful:
        # Silence is no label, so reports alone take no flag away.
        step = problem.features.step(helpful.weights, SILENCE_FALL, problem.cut)
    if step is not None:
        learned.head = with_step(base, step)
        learned.is_changed = True
    if categories := {name: reason.category for name, reason in reasons.items() if reason.category}:
        learned.head = with_categories(learned.head, categories)
    return learned


class _Problem:
    """The dataset's texts and then our written lines, with their features and the base model's logits."""

    def __init__(self, dataset: Dataset, texts: Embedded, written: WrittenLines, base: LinearHead) -> None:
        self.dataset = dataset
        self.base = base
        self.cut = float(logit(base.settings.instance_threshold))
        is_flagged = written.grave.logits(base)[:, 0] >= self.cut
        ours = written.mentions + written.grave.only(np.flatnonzero(is_flagged))
        self.written_labels = np.arange(len(ours)) >= len(written.mentions)
        self.written_logits = ours.logits(base)[:, 0]
        holders = sparse.block_diag([dataset.holders(), sparse.eye_array(len(ours))], format="csr")
        self.features = Features.of(texts + ours, base, sparse.csr_array(holders))
        self.of_texts = self.features.only(np.arange(len(texts))).without_calibration()

        all_logits = texts.logits(base)
        self.logits = all_logits[:, 0]
        self.categories = all_logits[:, 1:]
        self.frozen = texts.vectors @ base.weight[0] + base.bias[0]  # with no earlier step, and no floor
        self.is_decided = dataset.decided >= 0
        self.rows = dataset.rows[self.is_decided]
        self.labels = dataset.decided[self.is_decided] == 1

    def check_agreement(self) -> None:
        """Refuse labels that the base model ranks backwards, as it does swapped ones."""
        if _ranks_above(self.logits[self.rows], ~self.labels, least_auc=0.6):
            raise InputError(
                "The labels contradict the model: the messages that it scores lowest are the ones marked as "
                "abuse. So no model was written. Check that 0 and 1 are not swapped: 1 is abuse."
            )

    def written_evidence(self, calibrates: bool) -> Evidence:
        features = self.features.only(len(self.logits) + np.arange(len(self.written_labels)))
        return labelled(
            features if calibrates else features.without_calibration(),
            self._prior_logits(self.written_logits),
            self.written_labels,
            np.full(len(self.written_labels), -1),
            WRITTEN_WEIGHT,
        )

    def from_labels(self, reports: list[Evidence], goal: Goal, learned: Learned) -> Correction | None:
        """Fit the messages' labels, and the reports with them. Gives None if a sample's labels are noise.

        The fit takes no weights, since a message's chance of being labelled rests on its score and not on
        its label.
        """
        folds = folds_of(self.labels, self.dataset.bag_of_message[self.is_decided])
        of_labels = self.features.only(self.rows)
        prior_logits = self._prior_logits(self.logits)
        evidence = [labelled(of_labels, prior_logits[self.rows], self.labels, folds), *reports]
        evidence.append(self.written_evidence(calibrates=True))
        weights = fit(evidence)
        fitted = prior_logits + self.features.changes(weights)[: len(self.logits)]

        drawn = self.dataset.drawn[self.is_decided]
        in_sample = drawn > 0
        if not in_sample.any():
            return self._on_the_old_scale(weights, fitted, self._cut_for_the_same_share(fitted))[0]
        changes = np.array([of_labels.changes(of_fold) for of_fold in cross_validate(evidence)])
        held_out = (prior_logits[self.rows] + changes[folds, np.arange(len(folds))])[in_sample]
        rows = self.rows[in_sample]
        is_abuse = self.labels[in_sample]
        before = self.logits[rows] - self.cut
        learned.sample = SampleScores(is_abuse, drawn[in_sample], before, before)
        if min(is_abuse.sum(), (~is_abuse).sum()) < FEWEST_OF_A_CLASS:
            new_cut = self._cut_for_the_same_share(fitted)
        elif not _ranks_above(held_out, is_abuse):
            return None
        else:
            new_cut = self._cut_for(goal, held_out, rows, learned)
        step, scale = self._on_the_old_scale(weights, fitted, new_cut)
        after = self._guarded(self.cut + scale * (held_out - new_cut), rows) - self.cut
        learned.sample = learned.sample._replace(after=after)
        return step

    def _prior_logits(self, logits: Array) -> Array:
        return logits - self.cut - EVEN_ODDS_ABOVE

    @cached_property
    def _is_held_up(self) -> Array:
        """Which texts keep their flag whatever is learned."""
        rows = np.arange(len(self.logits))
        return self._guarded(np.full(len(rows), -np.inf), rows) >= self.cut

    def _guarded(self, logits: Array, rows: Array) -> Array:
        """Apply the floors that the new model will apply last."""
        settings = self.base.settings
        changes = guarded(logits - self.frozen[rows], self.categories[rows], settings)
        return with_severe_floor(self.frozen[rows] + changes, self.categories[rows], settings)

    def _cut_for(self, goal: Goal, held_out: Array, rows: Array, learned: Learned) -> float:
        """Choose the cut on the sample.

        A message counts half by its chance of being abuse, which is steadier.
        """
        assert learned.sample
        abuse = (learned.sample.is_abuse + expit(held_out)) / 2
        highest = held_out.max()
        ranks = np.where(self._is_held_up[rows], highest, held_out)
        cut = weighted_threshold(ranks, abuse, learned.sample.weights, goal, FEWEST_OF_A_CLASS)
        if cut is None:
            learned.missed_goal = True
            cut = weighted_threshold(ranks, abuse, learned.sample.weights, BEST_F1)
        assert cut is not None
        below = held_out[held_out < cut]
        return (cut + below.max()) / 2 if len(below) else cut

    def _cut_for_the_same_share(self, fitted: Array) -> float:
        """Give the cut that flags as much as before. With no sample, nothing says how much abuse there is."""
        was_flagged = self.logits >= self.cut
        traffic = self._traffic
        ranks = np.where(self._is_held_up, np.inf, fitted)
        order = np.argsort(-ranks, kind="stable")
        flagged = np.searchsorted(traffic[order].cumsum(), traffic @ was_flagged * (1 + 1e-9), side="right")
        ordered = fitted[order][max(flagged - 1, self._is_held_up.sum()) :][:2]
        if was_flagged.all() or len(ordered) < 2:
            # No unflagged message shows where the rest lies, so the middle of the flags keeps its place.
            return float(np.median(fitted - self.logits) + self.cut)
        return float(ordered.mean() if flagged > self._is_held_up.sum() else ordered[0] + 1e-3)

    @cached_property
    def _traffic(self) -> Array:
        """How many messages each text stands for. A queue holds every flag, and few of the other messages."""
        copies = self.dataset.copies()
        is_flagged = self.logits >= self.cut
        if not self.dataset.has_export and copies[~is_flagged].any():
            wanted = copies[is_flagged].sum() * (1 / MOST_FLAGGED - 1)
            copies[~is_flagged] *= max(wanted / copies[~is_flagged].sum(), 1)
        return copies

    def _on_the_old_scale(self, weights: Array, fitted: Array, new_cut: float) -> tuple[Correction, float]:
        """Stretch and shift the fit, so that its cut is the base's threshold and a typical message stays put.

        Gives the step, and the stretch.
        """
        old = _median(self.logits, self._traffic)
        new = _median(fitted, self._traffic)
        scale = 1.0
        if new < new_cut and old < self.cut:
            scale = float(np.clip((self.cut - old) / (new_cut - new), *SCALES))
        step = self.features.step(scale * weights)
        # cut + scale · (fitted − new_cut), less the logit that the step starts from.
        shift = self.cut - scale * (self.cut + EVEN_ODDS_ABOVE + new_cut)
        weight = step.weight + np.float32(scale - 1) * self.base.weight[0]
        bias = step.bias + np.float32((scale - 1) * self.base.bias[0] + shift)
        return step._replace(weight=weight, bias=bias), scale


def _ranks_above(scores: Array, chosen: Array, least_auc: float = 0.5) -> bool:
    """Say whether the chosen messages score higher than the others, beyond chance."""
    if min(chosen.sum(), (~chosen).sum()) < FEWEST_OF_A_CLASS:
        return False
    test = mannwhitneyu(scores[chosen], scores[~chosen], alternative="greater")
    return bool(test.pvalue < SIGNIFICANT and test.statistic > least_auc * chosen.sum() * (~chosen).sum())


def _median(values: Array, weights: Array) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
