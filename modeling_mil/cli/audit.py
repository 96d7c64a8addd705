"""From a labelled sample: how much of the traffic is abuse, and the flags' precision and recall."""

import json
import logging
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..atomic import claimed, output_file, staged
from ..audit.auditing import Audit
from ..audit.words import in_words
from ..data.files import is_queue
from ..data.options import option
from ..errors import InputError
from ..records import Decision
from ..review.audit import write_audit
from ..store.sources import source_decisions
from .parser import Parser
from .scoring_arguments import ModelFlags

logger = logging.getLogger(__name__)


@dataclass
class AuditFlags(ModelFlags):
    """Here --precision is that of the flags."""

    precision: float | None = option(None, "Find the threshold that reaches this precision, such as 0.8.")  # type: ignore[assignment]

    @property
    def arithmetic(self) -> str:
        return "auto"


def run(argv: list[str]) -> None:
    parser = Parser("audit", __doc__, AuditFlags, usage="SAMPLE [LATER_SAMPLE] ")
    parser.add_argument(
        "samples", metavar="SAMPLE", nargs="+", help="A file of `mil sample`, or a queue. Two are compared."
    )
    parser.add_flag("baseline", metavar="MODEL", help="Another model, to compare on the same labels.")
    parser.add_flag(
        "since",
        type=_moment,
        metavar="DATE",
        help="Of a queue: only what was drawn from this day on, in UTC.",
    )
    parser.add_flag("output", help="A .json or .html file to write.")
    flags, args = parser.parse(argv)
    if len(args.samples) > 2:
        parser.error("give one sample, or two to compare")
    if flags.precision is not None and not 0 < flags.precision <= 1:
        raise InputError(f"--precision is above 0 and up to 1, not {flags.precision:g}. For 80%, write 0.8.")
    output = args.output and output_file(args.output, [".json", ".html"])
    with claimed(output, [*args.samples, *flags.files_read(args.baseline)]) if output else nullcontext():
        entries = [_entries(source, args.since) for source in args.samples]
        scorer = flags.scorer()
        *earlier, latest = (Audit(*pair, scorer) for pair in zip(args.samples, entries, strict=True))
        report = latest.report(flags.precision, args.baseline and flags.scorer(args.baseline))
        if earlier:
            report |= {"earlier": earlier[0].report(), "change_since": latest.against(earlier[0])}
            report["warnings"] += [f"In {earlier[0].name}: {own}" for own in report["earlier"]["warnings"]]
        print("\n".join(in_words(report)))
        for warning in report["warnings"]:
            logger.warning("%s", warning)
        if output:
            _write(report, output)


def _entries(source: str, since: datetime | None) -> list[Decision]:
    if since is None:
        return list(source_decisions(source))
    if not is_queue(source):
        raise InputError(f"--since is for a queue, and {source} is a file. Leave it out.")
    from ..store.database import Database
    from ..store.labels import standing_decisions

    return list(standing_decisions(Database(source, may_create=False), since))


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
