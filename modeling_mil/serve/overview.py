"""The figures on a lead's overview."""

import shlex
from typing import Any

from ..errors import InputError
from ..records import Decision
from ..review.db.database import Database
from ..review.db.figures import DAYS, by_day, sample_share, work_figures
from ..review.db.labels import sampled
from .service import Service


def overview(service: Service, database: Database, precision: float) -> dict[str, Any]:
    """Gather the queue's work, its traffic and its audit."""
    entries = list(sampled(database))
    days, counts = by_day(database, DAYS)
    share = sample_share(database)
    command = ["mil", "adapt", "--model", service.options.model, "--decisions", database.name]
    return {
        "work": work_figures(database),
        "days": days,
        "traffic": counts,
        "share": (service.options.sample_share or 0) if share is None else share,
        "sampled": len(entries),
        "labelled": sum(entry["label"] is not None for entry in entries),
        "adapt": shlex.join([*command, "--output_dir", "adapted"]),
        **_audit(service, entries, precision),
    }


def _audit(service: Service, entries: list[Decision], precision: float) -> dict[str, Any]:
    """Give the audit's report, or the reason that there is none."""
    # SciPy is slow to import, and a service that only scores never needs it.
    from ..audit.auditing import Audit, Flags, sampled_rows
    from ..evaluation.thresholds import asked_goal

    if all(entry["label"] is None for entry in entries):
        return {"audit": None, "note": ""}
    try:
        if all("drawing" in entry for entry in entries):
            rows = sampled_rows("The sample", entries)
            flags = Flags.as_run(rows)
        else:
            rows = sampled_rows("The sample", [entry for entry in entries if "text" in entry])
            flags = Flags.of(service.scorer, rows)
        return {"audit": Audit("The sample", rows, flags).report(asked_goal(precision, None)), "note": ""}
    except InputError as error:
        return {"audit": None, "note": str(error)}
