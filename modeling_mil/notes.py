"""Showing the package's log and progress on stderr, so that stdout holds data only."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import wrapt

PACKAGE = logging.getLogger(__package__)


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "Warning: " * (record.levelno == logging.WARNING) + super().format(record)


@contextmanager
def notes_on_stderr(quiet: bool = False) -> Iterator[None]:
    """For a command. Of several processes, only the first speaks."""
    handler, level = logging.StreamHandler(sys.stderr), PACKAGE.level
    handler.setFormatter(_Plain())
    is_first = os.environ.get("RANK", "0") == "0"
    PACKAGE.setLevel(logging.ERROR if not is_first else logging.WARNING if quiet else logging.INFO)
    PACKAGE.addHandler(handler)
    if quiet:  # transformers' own bars, whether it is imported yet or not
        wrapt.register_post_import_hook(
            lambda module: module.disable_progress_bar(), "transformers.utils.logging"
        )
    try:
        yield
    finally:
        PACKAGE.removeHandler(handler)
        PACKAGE.setLevel(level)


def is_quiet() -> bool:
    """Progress bars show when notes do."""
    return not PACKAGE.isEnabledFor(logging.INFO)
