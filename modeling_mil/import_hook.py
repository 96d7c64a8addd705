"""Registering with transformers when it is imported, before or after this package."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import wrapt

_WATCHED = [
    "transformers",
    *(f"{__package__}.model.{file.stem}" for file in Path(__file__).with_name("model").glob("[!_]*.py")),
]
_finished: set[str] = set()


def register_with_transformers() -> None:
    """Have our classes registered as soon as transformers has been imported."""
    for name in _WATCHED:
        wrapt.register_post_import_hook(_after_import, name)


def _after_import(module: ModuleType) -> None:
    # If one of the model's own modules is what imports transformers, its classes don't exist until it ends.
    _finished.add(module.__name__)
    if "transformers" in _finished and _finished.issuperset(sys.modules.keys() & _WATCHED):
        import_module(".hub.auto_classes", __package__)
