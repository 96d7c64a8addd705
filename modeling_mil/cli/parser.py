"""A command's flags, made from dataclasses as in transformers' example scripts, and its printed figures."""

import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import Field, fields
from pathlib import Path
from types import NoneType
from typing import Any, NoReturn, get_args, get_origin

from ..atomic import staged
from ..errors import InputError

TRUE = ("yes", "true", "t", "y", "1")
FALSE = ("no", "false", "f", "n", "0")
QUIET = "With --quiet, only warnings and errors go to stderr."


class Parser(ArgumentParser):
    """Flags take `_` or `-`, and a mistake gets one line where argparse would list every flag."""

    def __init__(self, command: str, description: str | None, *groups: Any, usage: str = "") -> None:
        usage = f"mil {command} {usage}[flags]"
        super().__init__(f"mil {command}", usage, description, epilog=QUIET, allow_abbrev=False)
        self.groups = groups
        for group in groups:
            section = self.add_argument_group(group.TITLE)
            for field in fields(group):
                _add_field(section, field)

    def add_flag(self, name: str, **settings: Any) -> None:
        """Add a flag that no dataclass describes."""
        _add(self, name, **settings)

    def parse(self, argv: list[str]) -> tuple[Any, ...]:
        """Give an object for each dataclass, then a namespace of the other arguments."""
        values = vars(self.parse_intermixed_args(list(self._without_truths(argv))))
        objects = [
            group(**{field.name: values.pop(field.name) for field in fields(group)}) for group in self.groups
        ]
        return *objects, Namespace(**values)

    def _without_truths(self, argv: list[str]) -> Iterator[str]:
        """Apply and remove a `true` or `false` after a switch, which transformers' flags allow too."""
        switches = {
            flag for action in self._actions if action.const is True for flag in action.option_strings
        }
        words = [
            part
            for word in argv
            for part in (word.split("=", 1) if word.split("=")[0] in switches else [word])
        ]
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            is_truth = before in switches and word.lower() in TRUE + FALSE
            if not (is_truth or (word in switches and after.lower() in FALSE)):
                yield word

    def error(self, message: str) -> NoReturn:
        """Raise the mistake as an `InputError`, where argparse would exit."""
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _add_field(section: Any, field: Field[Any]) -> None:
    kind = next((member for member in get_args(field.type) if member is not NoneType), field.type)
    settings = dict(field.metadata)
    if kind is bool:
        settings["action"] = "store_true"
    elif get_origin(kind) is list:
        settings["action"] = "extend"
    else:
        settings["type"] = kind
    _add(section, field.name, default=field.default, **settings)


def _add(section: Any, name: str, **settings: Any) -> None:
    """The help shows one spelling."""
    if "choices" not in settings and settings.get("action") != "store_true":
        settings.setdefault("metavar", name.rpartition("_")[2].upper())
    if settings.get("action") == "extend":
        settings["nargs"] = "+"
    dashed = [f"--{name.replace('_', '-')}"] if "_" in name else []
    if settings.get("required"):
        section.add_argument(f"--{name}", *dashed, **settings)
        return
    section.add_argument(f"--{name}", **settings)
    if dashed:
        section.add_argument(*dashed, **settings | {"dest": name, "help": SUPPRESS})


def print_report(report: Mapping[str, Any], output: Path | None = None) -> None:
    """Print the figures, and write them to `output` too if there is one."""
    print(text := json.dumps(report, indent=2))
    if output:
        with staged(output) as draft:
            draft.write_text(text + "\n", encoding="utf-8")
