"""The audit's page: its figures in words, and its curves against the threshold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..audit.words import in_words
from .rendering import page_html

TABLE = (0.5, 0.6, 0.7, 0.8, 0.86, 0.9, 0.94, 0.96, 0.98, 0.99)


def write_audit(report: Mapping[str, Any], path: Path) -> None:
    load, unit = (
        ("flags_a_day", "flags a day") if report["days"] else ("flagged_share", "flags in 1,000 messages")
    )
    curve = [own | {"load": own[load] * (1 if report["days"] else 1000)} for own in report["curve"]]
    most = max((own["load"] for own in curve), default=1)

    def points(name: str, top: float = 1) -> str:
        return " ".join(f"{100 * own['threshold']:.1f},{60 - 60 * own[name] / top:.1f}" for own in curve)

    charts = [
        {"title": "Precision", "top": "100%", "points": points("precision")},
        {"title": "Recall", "top": "100%", "points": points("recall")},
        {"title": unit.capitalize(), "top": f"{most:,.0f}", "points": points("load", most)},
    ]
    rows = [own for own in curve if own["threshold"] in TABLE]
    path.write_bytes(
        page_html("audit.html", report=report, lines=in_words(report), charts=charts, rows=rows, unit=unit)
    )
