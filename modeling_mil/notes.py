"""Showing the package's log and progress on stderr, so that stdout holds data only."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from operator import methodcaller

import wrapt

PACKAGE = logging.getLogger(__package__)
# Each library's switch for its own bars, which is thrown whether the library is imported yet or not.
BAR_SWITCHES = {
    "transformers.utils.logging": "disable_progress_bar",
    "datasets.utils.tqdm": "disable_progress_bars",
    "huggingface_hub.utils.tqdm": "disable_progress_bars",
}
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        note = printable(super().format(record))
        return f"Warning: {note}" if record.levelno == logging.WARNING else note


@contextmanager
def notes_on_stderr(quiet: bool = False) -> Iterator[None]:
    """Show the package's log on stderr while a command runs. Of several processes, only the first speaks."""
    handler = logging.StreamHandler(sys.stderr)
    level = PACKAGE.level
    handler.setFormatter(_Plain())
    if os.environ.get("RANK", "0") == "0":
        PACKAGE.setLevel(logging.WARNING if quiet else logging.INFO)
    else:  # of several processes, only the first speaks
        PACKAGE.setLevel(logging.ERROR)
    PACKAGE.addHandler(handler)
    for library, switch in BAR_SWITCHES.items() if hides_progress() else ():
        wrapt.register_post_import_hook(methodcaller(switch), library)
    try:
        yield
    finally:
        PACKAGE.removeHandler(handler)
        PACKAGE.setLevel(level)


def is_quiet() -> bool:
    """Say whether notes are hidden, as under --quiet."""
    return not PACKAGE.isEnabledFor(logging.INFO)


def hides_progress() -> bool:
    """Say whether progress bars are hidden.

    Bars show when notes do, and only on a terminal.
    """
    return is_quiet() or not sys.stderr.isatty()


def printable(text: str) -> str:
    """Escape the characters in a user's text that a terminal would obey."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
