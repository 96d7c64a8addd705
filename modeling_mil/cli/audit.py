"""From a labelled sample: how much of the traffic is abuse, and the flags' precision and recall."""

import json
import logging
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from ..atomic import claimed, output_file, staged
from ..audit.auditing import Audit, Flags, sampled_rows
from ..audit.samples import are_one_traffic
from ..audit.summary import in_words
from ..data.files import is_queue
from ..data.options import option
from ..errors import InputError
from ..evaluation.thresholds import asked_goal
from ..hub.files import STARTER
from ..inference.scorer import Scorer
from ..records import Decision
from ..review.db.sources import source_decisions
from ..review.measurement_pages import write_audit
from .parser import Parser
from .scoring_arguments import ModelFlags

logger = logging.getLogger(__name__)


@dataclass
class AuditFlags(ModelFlags):
    """The flags of `mil audit`, where --precision means the share of flags that are right."""

    model: str = option("", "Score the sample anew with this model. Default: the flags that were run.")
    precision: float | None = option(None, "Find the threshold that reaches this precision, such as 0.8.")  # type: ignore[assignment]
    recall: float | None = option(None, "Find the threshold that reaches this recall.")

    @property
    def arithmetic(self) -> str:
        """The precision that the model computes in, which no flag of this command sets."""
        return "auto"


def run(argv: list[str]) -> None:
    """Run `mil audit` with these arguments."""
    parser = Parser("audit", __doc__, AuditFlags, usage="SAMPLE [LATER_SAMPLE] ")
    parser.add_argument(
        "samples",
        metavar="SAMPLE",
        nargs="+",
        help=(
            "A file of `mil sample`, or a queue. Draws of one traffic are pooled, and two others are "
            "compared."
        ),
    )
    parser.add_flag("baseline", metavar="MODEL", help="Another model, to compare on the same labels.")
    parser.add_flag(
        "since",
        type=_moment,
        metavar="DATE",
        help="Of a queue: only what was drawn from this day on, in UTC.",
    )
    parser.add_flag("encoding", help="Of a sample that is not UTF-8. Default: it is detected.")
    parser.add_flag("output", help="A .json or .html file to write.")
    flags, args = parser.parse(argv)
    goal = asked_goal(flags.precision, flags.recall)
    output = args.output and output_file(args.output, [".json", ".html"])
    scorer_of = cache(flags.scorer)
    with claimed(output, [*args.samples, *flags.files_read(args.baseline)]) if output else nullcontext():
        samples = [(source, _entries(source, args.since, args.encoding)) for source in args.samples]
        if are_one_traffic([entries for _, entries in samples]):
            samples = [(" with ".join(args.samples), [entry for _, entries in samples for entry in entries])]
        if len(samples) > 2:
            parser.error("give draws of one traffic, or two samples to compare")
        *earlier, latest = (
            _audit(name, entries, flags, scorer_of, args.baseline) for name, entries in samples
        )
        report = latest.report(goal, args.baseline and Flags.of(scorer_of(args.baseline), latest.rows))
        if earlier:
            report |= {"earlier": earlier[0].report(), "change_since": latest.against(earlier[0])}
            report["warnings"] += [
                f"In {earlier[0].name}: {warning}" for warning in report["earlier"]["warnings"]
            ]
        print("\n".join(in_words(report)))
        for warning in report["warnings"]:
            logger.warning("%s", warning)
        if output:
            _write(report, output)


def _audit(
    name: str, entries: list[Decision], flags: AuditFlags, scorer_of: Any, baseline: str | None
) -> Audit:
    """Measure the flags that were run, unless another model or policy is asked for."""
    rows = sampled_rows(name, entries)
    is_recorded = all("drawing" in row for row in rows) and not (flags.policy or flags.ignore_category)
    models = {row["model"] for row in rows if "model" in row}
    scorer: Scorer | None = None
    if flags.model or not is_recorded:
        scorer = scorer_of(None if flags.model and not baseline else flags.model or STARTER)
    if scorer and not flags.model and models - {scorer.fingerprint}:
        logger.warning(
            "%s was drawn from the model %s, and has to be scored anew. These figures are today's starter's. "
            "Name the model that you ran with --model.",
            *(name, " and ".join(sorted(models))),
        )
    if scorer and is_recorded and models == {scorer.fingerprint}:
        scorer = None
    if (scorer or baseline) and (erased := sum("text" not in row for row in rows)):
        logger.warning("%d sampled messages have been erased, and are left out.", erased)
        rows = sampled_rows(name, [row for row in entries if "text" in row])
    if scorer:
        return Audit(name, rows, Flags.of(scorer, rows))
    return Audit(
        name, rows, Flags.as_run(rows).at(flags.threshold) if flags.threshold else Flags.as_run(rows)
    )


def _entries(source: str, since: datetime | None, encoding: str | None) -> list[Decision]:
    if since is None:
        return list(source_decisions(source, encoding))
    if not is_queue(source):
        raise InputError(f"--since is for a queue, and {source} is a file. Leave it out.")
    from ..review.db.database import Database
    from ..review.db.labels import sampled

    return list(sampled(Database(source, may_create=False), since))


def _write(report: dict[str, Any], output: Path) -> None:
    with staged(output) as draft:
        if output.suffix.lower() == ".html":
            write_audit(report, draft)
        else:
            draft.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    logger.info("Wrote %s.", output)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"--since is a date such as 2026-06-30, not {text!r}.") from None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
