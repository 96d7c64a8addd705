"""A command's figures, as JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..atomic import staged


def print_report(report: Mapping[str, Any], output: Path | None = None) -> None:
    """Print the figures, and write them to `output` too if there is one."""
    print(text := json.dumps(report, indent=2))
    if output:
        with staged(output) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
