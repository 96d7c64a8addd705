"""The error for a user's mistake."""

import importlib
from typing import Any


class InputError(ValueError):
    """A file or an argument that can't be used. The message gives the cause and the cure."""


def require_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module.partition('.')[0]}. Install it: pip install 'modeling-mil[{extra}]', "
            f"or in a checkout: pip install '.[{extra}]'"
        ) from error
