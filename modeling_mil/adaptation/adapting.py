"""`adapt()`: from labelled conversations to a checkpoint and its report card."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

from scipy.special import logit

from ..atomic import check_empty, claimed, staged
from ..data.decisions import read_decisions
from ..errors import InputError
from ..export.folder import is_export
from ..hub.finding import STARTER
from ..model.bag_input import BagInput, as_record
from ..model.linear import LinearBackend
from ..records import Bag
from ..scoring.loading import load
from .card import ReportCard, report_card
from .features import Features, Readings
from .lessons import FEWEST_REPORTS, Lesson, from_decisions, from_reports
from .sample import Sample

logger = logging.getLogger(__name__)
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def adapt(
    bags: Iterable[BagInput],
    output_dir: str | PathLike[str] = "runs/adapted",
    model: str | PathLike[str] = STARTER,
    *,
    decisions: Paths = (),
    must_flag: Sequence[str] = (),
) -> ReportCard:
    """Correct a model by your reports, write it as a checkpoint, and give its report card.

    Args:
        bags: Records with `texts`, and a `label` of 1 if the conversation was reported and 0 if not. Their
            message labels are never read.
        output_dir: A new folder.
        model: The starter, or a checkpoint whose head is `score_max` or `score_noisy_or`.
        decisions: Files from the review page, or a shared queue.
        must_flag: Texts that the new model is checked on. The fit does not see them.
    """
    name = model if isinstance(model, str) else str(Path(model).resolve())
    files = [Path(file) for file in ([decisions] if isinstance(decisions, str | PathLike) else decisions)]
    with claimed(Path(output_dir), files) as folder:
        check_empty(folder)
        sample = _sample(bags, files)
        scorer = load(name)
        if is_export(name) or not isinstance(scorer.backend, LinearBackend):
            raise InputError(
                f"{name} can't be adapted. Give the starter, or a checkpoint whose head is score_max or "
                "score_noisy_or, with no corpus features."
            )
        readings = Readings.of(scorer.backend, sample.texts, show_progress=True)
        lessons = learn(sample, readings, float(logit(scorer.settings.instance_threshold)))
        card = report_card(
            name, scorer, sample, readings, lessons, [must_flag] if isinstance(must_flag, str) else must_flag
        )

        from .saving import save_adapted

        with staged(folder.resolve()) as draft:
            save_adapted(
                name, [step for own in lessons.values() for step in own.corrections], draft, str(folder)
            )
            card.save(draft)
    for warning in card["warnings"]:
        logger.warning("%s", warning)
    return card


def learn(sample: Sample, readings: Readings, cut: float) -> dict[str, Lesson]:
    """Reports first, and then decisions on top of what those taught."""
    features, logits, lessons = Features.of(readings, sample), readings.logits, {}
    if min((sample.reported == 1).sum(), (sample.reported == 0).sum()) >= FEWEST_REPORTS:
        lessons["reports"] = from_reports(sample, features, logits, cut)
        logits = readings.corrected(*lessons["reports"].corrections)
    if (sample.decided >= 0).any():
        lessons["decisions"] = from_decisions(sample, features, logits, cut)
    return lessons


def _sample(bags: Iterable[BagInput], files: list[Path]) -> Sample:
    decisions = read_decisions(files)
    if isinstance(bags, str | PathLike):
        raise InputError(
            "Give bag records, and not a path: adapt(read_bags('export.csv', positive_ids='ids.txt'))."
        )
    if decisions and isinstance(bags, Iterator):
        bags = list(bags)
    located, own = decisions.for_learning(_records(bags))
    sample = Sample.of(_records(bags), located, own)
    reported, quiet = (int((sample.reported == label).sum()) for label in (1, 0))
    if not (located or own):
        _check_reports(reported, quiet)
    logger.info(
        "Learning from %s reported conversations, %s of the %s others, and %s decisions.",
        *(
            f"{count:,.0f}"
            for count in (
                reported,
                quiet,
                sample.weights[sample.reported == 0].sum(),
                (sample.decided >= 0).sum(),
            )
        ),
    )
    return sample


def _records(bags: Iterable[Any]) -> Iterator[Bag]:
    for place, bag in enumerate(bags):
        record = as_record(bag, place)
        if record.get("label") not in (0, 1, None):
            raise InputError(
                f"Bag {record['id']!r} has the label {record['label']!r}. Use 1 for reported, or 0."
            )
        yield cast(Bag, record | {"id": str(record["id"])})


def _check_reports(reported: int, quiet: int) -> None:
    if not reported:
        raise InputError(
            "There are no reports: no conversation is marked. List the reported ones with --positive_ids, "
            "or give moderators' --decisions."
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
