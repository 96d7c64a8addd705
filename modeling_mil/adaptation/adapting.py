"""`adapt()`: from reports and decisions to a checkpoint and its report card."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

from ..atomic import check_empty, claimed, staged
from ..audit.learned_labels import mark_of, marks_in, with_marks
from ..data.decisions import Decisions
from ..data.files import is_queue
from ..errors import InputError
from ..hub.finding import STARTER
from ..model.bag_input import BagInput, as_record
from ..records import Bag
from ..scoring.loading import load
from ..store.sources import read_decisions
from .card import ReportCard, report_card
from .learning import learn
from .lessons import FEWEST_REPORTS
from .material import Material
from .readings import Readings

logger = logging.getLogger(__name__)
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def adapt(
    bags: Iterable[BagInput] = (),
    output_dir: str | PathLike[str] = "runs/adapted",
    model: str | PathLike[str] = STARTER,
    *,
    decisions: Paths = (),
    must_flag: Sequence[str] = (),
    is_offence: Mapping[str, bool] | None = None,
) -> ReportCard:
    """Correct a model by your reports and decisions, write it as a checkpoint, and give its report card.

    Args:
        bags: Records with `texts`, and a `label` of 1 if the conversation was reported and 0 if not. A
            reported one may list its `reasons`. Their message labels are never read.
        output_dir: A new folder.
        model: The starter, or a checkpoint whose head is `score_max` or `score_noisy_or`.
        decisions: Samples that were filled in, files from the review page, or a queue.
        must_flag: Texts that the new model is checked on. The fit does not see them.
        is_offence: Says of some reasons whether they are about offence. The data decides for the others.
    """
    name = model if isinstance(model, str) else str(Path(model).resolve())
    sources = [str(own) for own in ([decisions] if isinstance(decisions, str | PathLike) else decisions)]
    with claimed(Path(output_dir), sources) as folder:
        check_empty(folder)
        lines = [must_flag] if isinstance(must_flag, str) else must_flag
        card = adapt_into(folder, bags, name, sources, lines, is_offence or {})
    for warning in card["warnings"]:
        logger.warning("%s", warning)
    return card


def adapt_into(
    folder: Path,
    bags: Iterable[BagInput],
    name: str,
    sources: Sequence[str],
    must_flag: Sequence[str],
    is_offence: Mapping[str, bool],
) -> ReportCard:
    """The caller has claimed `folder`."""
    decisions = read_decisions(sources)
    material = _material(bags, decisions, [bag for source in sources for bag in _queued_in(source)])
    scorer = load(name)
    if scorer.stored.manifest or not scorer.linear:
        raise InputError(
            f"{name} can't be adapted. Give the starter, or a checkpoint whose head is score_max or "
            "score_noisy_or, with no corpus features."
        )
    readings = Readings.of(scorer.linear, material.texts, show_progress=True)
    learned = learn(material, readings, is_offence)
    new, changes = learned.applied_to(scorer.linear)
    marks = marks_in(scorer.stored.config)
    seen = sum(mark_of(entry) in marks for entry in decisions.entries.values() if "weight" in entry)
    card = report_card(name, scorer.linear, new, material, readings, learned, must_flag, seen)
    if lost := card["grave"]["lost"]:
        raise InputError(
            f"The new model would no longer flag grave abuse, such as {lost[0]!r}, so nothing was "
            "written. Look "
            "for threats among the dismissed messages, and decide those again."
        )
    if learned.corrections:
        changes |= with_marks(scorer.stored.config, decisions.entries.values())

    from .saving import save_adapted

    with staged(folder.resolve()) as draft:
        save_adapted(name, changes, new.tensors, draft, str(folder))
        card.save(draft)
    return card


def _queued_in(source: str) -> Iterable[Bag]:
    """Also with no reports, since the undecided messages hold the rest of the scores in place."""
    if not is_queue(source):
        return ()
    from ..store.database import Database
    from ..store.labels import queued_bags

    return queued_bags(Database(source, may_create=False))


def _material(bags: Iterable[BagInput], decisions: Decisions, queued: list[Bag]) -> Material:
    if isinstance(bags, str | PathLike):
        raise InputError(
            "Give bag records, and not a path: adapt(read_bags('export.csv', positive_ids='ids.txt'))."
        )
    if decisions and isinstance(bags, Iterator):
        bags = list(bags)
    located, apart = decisions.for_learning(_records(bags, queued))
    material = Material.of(_records(bags, queued), located, apart)
    reported, quiet = (int((material.reported == label).sum()) for label in (1, 0))
    if not (located or apart):
        _check_reports(reported, quiet)
    counts = (
        reported,
        quiet,
        material.weights[material.reported == 0].sum(),
        (material.decided >= 0).sum(),
        (material.drawn > 0).sum(),
    )
    logger.info(
        "Learning from %s reported conversations, %s of the %s others, and %s decisions, of which %s are a "
        "sample's.",
        *(f"{count:,.0f}" for count in counts),
    )
    return material


def _records(bags: Iterable[Any], queued: list[Bag]) -> Iterator[Bag]:
    """The export's conversations with the queue's reports on them, and then those that only the queue has."""
    left, has_reports = {bag["id"]: bag for bag in queued}, any(bag["label"] for bag in queued)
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


def _check_reports(reported: int, quiet: int) -> None:
    if not reported:
        raise InputError(
            "There are no reports: no conversation is marked. List the reported ones with --positive_ids or "
            "--reports, or give reviewers' --decisions."
        )
    if not quiet:
        raise InputError(
            "All conversations are reported, so nothing sets the reported ones apart. Export "
            "unreported ones too."
        )
    if min(reported, quiet) < FEWEST_REPORTS:
        raise InputError(
            f"There are too few to check a gain: {reported} reported conversations and {quiet} others. It "
            f"takes {FEWEST_REPORTS} of each, and about 50 reports to gain much. Use the starter until "
            "then, or give --decisions."
        )
