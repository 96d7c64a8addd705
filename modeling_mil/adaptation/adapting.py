"""`adapt()`: from reports and decisions to a checkpoint and its report card."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..atomic import check_empty, claimed, staged
from ..audit.learned_labels import count_learned, with_marks
from ..audit.samples import pooled, usable_labels
from ..data.decisions import Decisions, Name
from ..data.files import is_queue
from ..errors import InputError
from ..evaluation.thresholds import BEST_F1, Goal, asked_goal
from ..hub.files import STARTER
from ..inference.loading import load
from ..inference.scorer import Scorer
from ..model.bag_input import BagInput, as_record
from ..records import Bag, Decision
from ..review.db.sources import joined_decisions, source_decisions
from .card import Checks, ReportCard, learned_words, report_card
from .dataset import Dataset
from .embeddings import Embedded
from .learning import learn
from .report_likelihood import FEWEST_REPORTS
from .safety import WrittenLines, with_guards

logger = logging.getLogger(__name__)
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


@dataclass(frozen=True)
class AdaptOptions:
    """The arguments of `adapt`, checked."""

    model: str = STARTER
    offensive_labels: Sequence[str] = ()
    decisions: Sequence[str] = ()
    must_flag: Sequence[str] = ()
    is_offence: Mapping[str, bool] = field(default_factory=dict)
    goal: Goal | None = None


def adapt(
    bags: Iterable[BagInput] = (),
    output_dir: str | PathLike[str] = "runs/adapted",
    model: str | PathLike[str] = STARTER,
    *,
    decisions: Paths = (),
    must_flag: Sequence[str] = (),
    is_offence: Mapping[str, bool] | None = None,
    precision: float | None = None,
    recall: float | None = None,
    offensive_labels: Sequence[str] = (),
) -> ReportCard:
    """Correct a model by your reports and decisions, write it as a checkpoint, and give its report card.

    Args:
        bags: Records with `texts`, and a `label` of 1 if the conversation was reported and 0 if not. A
            reported one may list its `reasons`. Their message labels are never read.
        output_dir: A new folder.
        model: A starter, a stock classifier, or a checkpoint whose head is `score_max` or `score_noisy_or`.
        decisions: Samples that were filled in, files from the review page, or a queue.
        must_flag: Texts that the new model is checked on. The fit does not see them.
        is_offence: Says of some reasons whether they are about offence. The data decides for the others.
        precision, recall: With a sample, flag for one of these. Default: for the best F1.
        offensive_labels: Those of a stock classifier that make its score, where their names don't tell.
    """
    options = AdaptOptions(
        model if isinstance(model, str) else str(Path(model).resolve()),
        offensive_labels,
        [str(source) for source in ([decisions] if isinstance(decisions, str | PathLike) else decisions)],
        [must_flag] if isinstance(must_flag, str) else must_flag,
        is_offence or {},
        asked_goal(precision, recall),
    )
    with claimed(Path(output_dir), options.decisions) as folder:
        check_empty(folder)
        card = adapt_into(folder, bags, options)
    for warning in card["warnings"]:
        logger.warning("%s", warning)
    return card


def adapt_into(folder: Path, bags: Iterable[BagInput], options: AdaptOptions) -> ReportCard:
    """Adapt into a folder that the caller has claimed."""
    of_sources = [list(source_decisions(source)) for source in dict.fromkeys(options.decisions)]
    scorer = load(options.model, offensive_labels=options.offensive_labels)
    if scorer.files.manifest or not scorer.scores_texts_alone:
        raise InputError(
            f"{options.model} can't be adapted. Give a starter, a stock classifier, or a checkpoint whose "
            "head is score_max or score_noisy_or, with no corpus features."
        )
    decisions, notes = _decisions(of_sources, scorer)
    dataset = _dataset(bags, decisions, [bag for source in options.decisions for bag in _queued_in(source)])
    if options.goal and not dataset.drawn.any():
        raise InputError(
            "--precision and --recall need a labelled sample, since nothing else can measure them. Draw one "
            "with `mil sample`, and add it to --decisions."
        )
    texts = Embedded.of(scorer, dataset.texts, show_progress=True)
    written = WrittenLines.of(scorer)
    learned = learn(
        dataset, texts, written, with_guards(scorer, written), options.goal or BEST_F1, options.is_offence
    )

    base_name = "the starter" if options.model == STARTER else options.model
    card = report_card(base_name, dataset, texts, learned, Checks(scorer, options.must_flag))
    sampled = [entry for entry in decisions.entries.values() if "weight" in entry]
    if seen := count_learned(scorer.files.config, sampled):
        notes.append(
            f"{base_name} had learned from {seen} of the sample's labels, so these figures are too good. "
            "Start from the model that it came from."
        )
    card["warnings"] += notes
    marks = {}
    if learned.is_changed:
        card["words"] = learned_words(scorer, learned.head, dataset)
        marks = with_marks(scorer.files.config, decisions.entries.values())

    from .saving import save_adapted

    with staged(folder.resolve()) as draft:
        save_adapted(scorer.files.folder, learned.head, marks, draft, str(folder))
        card.save(draft)
    return card


def _decisions(of_sources: list[list[Decision]], scorer: Scorer) -> tuple[Decisions, list[str]]:
    """Join the decisions of all the sources, and give any warnings about them.

    A sample's label keeps its weight only if the sample's unlabelled rows are missing at random.
    """
    decisions = joined_decisions(of_sources)
    rows = [row for row in pooled(entry for entries in of_sources for entry in entries) if "text" in row]
    for row in rows:  # another source may have decided a row that is blank in the sample
        if decided := decisions.entries.get(Name.of(row)):
            row["label"] = decided["label"]
            decided.setdefault("text", row["text"])
    scores = np.zeros(len(rows))
    if any(row["label"] is None for row in rows):
        scores = scorer.score_batch([row["text"] for row in rows])["score"]
    used, weights, note = usable_labels(rows, scores, scores >= scorer.threshold)
    for entry in decisions.entries.values():
        entry.pop("weight", None)
    for place, weight in zip(np.flatnonzero(used), weights.tolist(), strict=True):
        decisions.entries[Name.of(rows[place])]["weight"] = weight
    notes = []
    if note is not None:
        notes.append(note if used.any() else f"{note} So the sample gives no figures.")
    changed = [name for name, entry in decisions.entries.items() if "is_changed" in entry]
    if changed:
        notes.append(
            f"{len(changed)} labels were left out, because their texts have changed in the sample's file."
        )
    for name in changed:
        del decisions.entries[name]
    return decisions, notes


def _queued_in(source: str) -> Iterable[Bag]:
    """Give a queue's conversations. Even undecided messages show the fit what usual traffic is like."""
    if not is_queue(source):
        return ()
    from ..review.db.database import Database
    from ..review.db.labels import queued_bags

    return queued_bags(Database(source, may_create=False))


def _dataset(bags: Iterable[BagInput], decisions: Decisions, queued: list[Bag]) -> Dataset:
    if isinstance(bags, str | PathLike):
        raise InputError(
            "Give bag records, and not a path: adapt(read_bags('export.csv', positive_ids='ids.txt'))."
        )
    if decisions and isinstance(bags, Iterator):
        bags = list(bags)
    has_export = not decisions or any(True for _ in bags)
    located, apart = decisions.for_learning(_records(bags, queued))
    dataset = replace(Dataset.of(_records(bags, queued), located, apart), has_export=has_export)
    reported, unreported = (int((dataset.reported == label).sum()) for label in (1, 0))
    if not (located or apart):
        _check_reports(reported, unreported)
    counts = (
        reported,
        unreported,
        dataset.weights[dataset.reported == 0].sum(),
        (dataset.decided >= 0).sum(),
        (dataset.drawn > 0).sum(),
    )
    logger.info(
        "Learning from %s reported conversations, %s of the %s others, and %s decisions, of which %s are a "
        "sample's.",
        *(f"{count:,.0f}" for count in counts),
    )
    return dataset


def _records(bags: Iterable[Any], queued: list[Bag]) -> Iterator[Bag]:
    """The export's conversations with the queue's reports on them, and then those that only the queue has."""
    left = {bag["id"]: bag for bag in queued}
    has_reports = any(bag["label"] for bag in queued)
    for place, bag in enumerate(bags):
        record = as_record(bag, place)
        if record.get("label") not in (0, 1, None):
            raise InputError(
                f"Bag {record['id']!r} has the label {record['label']!r}. Use 1 for reported, or 0."
            )
        record["id"] = str(record["id"])
        if has_reports and record.get("label") is None:
            record["label"] = 0
        if (twin := left.pop(record["id"], None)) and twin["label"]:
            record |= {"label": 1, "reasons": [*record.get("reasons", ()), *twin["reasons"]]}
        yield cast(Bag, record)
    yield from left.values()


def _check_reports(reported: int, unreported: int) -> None:
    if not reported:
        raise InputError(
            "There are no reports: no conversation is marked. List the reported ones with --positive_ids or "
            "--reports, or give reviewers' --decisions."
        )
    if not unreported:
        raise InputError(
            "All conversations are reported, so nothing sets the reported ones apart. Export "
            "unreported ones too."
        )
    if min(reported, unreported) < FEWEST_REPORTS:
        raise InputError(
            f"There are too few to check a gain: {reported} reported conversations and {unreported} others. "
            f"It takes {FEWEST_REPORTS} of each, and about 50 reports to gain much. Use the starter until "
            "then, or give --decisions."
        )
