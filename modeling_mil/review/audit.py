"""The audit's page: its figures in words, and its curves against the threshold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..audit.words import in_words
from .rendering import CHARTS, page_html


def write_audit(report: Mapping[str, Any], path: Path) -> None:
    """Write an audit's page."""
    path.write_bytes(page_html("audit.html", [*CHARTS, "audit.js"], report=report, lines=in_words(report)))
