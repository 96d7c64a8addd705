"""The error for a user's mistake."""

import importlib
import re
from typing import Any

# The system's words, and then SQLite's and torch's, which drop the error's number.
DISK_FULL = re.compile(
    "No space left|not enough space|quota exceeded|File too large|disk is full|failed writing "
    "file|unexpected pos"
)
NO_MEMORY = re.compile("allocate memory|bad_alloc|out of memory|Failed to allocate")


class InputError(ValueError):
    """A file or an argument that can't be used. The message gives the cause and the cure."""


class LabelError(InputError):
    """A label that is neither offensive nor clear, or two that disagree."""


def causes(error: BaseException | None) -> list[BaseException]:
    """List an error, and those that led to it. Libraries wrap each other's."""
    return [] if error is None else [error, *causes(error.__cause__ or error.__context__)]


def is_disk_full(error: BaseException) -> bool:
    """Say whether a full disk caused the error."""
    return any(DISK_FULL.search(str(cause)) for cause in causes(error) if not isinstance(cause, ValueError))


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether a lack of memory caused the error."""
    return any(
        isinstance(cause, MemoryError) or (not isinstance(cause, ValueError) and NO_MEMORY.search(str(cause)))
        for cause in causes(error)
    )


def require_extra(module: str, extra: str) -> Any:
    """Import a module of an extra, or else say how to install that extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.partition('.')[0]}. Install it: pip install 'modeling-mil[{extra}]', "
            f"or in a checkout: pip install '.[{extra}]'"
        ) from error
