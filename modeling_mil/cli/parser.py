"""Flags from dataclasses, in the manner of transformers' example scripts but without importing it."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import Field, fields
from types import NoneType
from typing import Any, NoReturn, get_args, get_origin

from ..errors import InputError

TRUTHS = dict.fromkeys(("yes", "true", "t", "y", "1"), True) | dict.fromkeys(
    ("no", "false", "f", "n", "0"), False
)
QUIET = "With --quiet, only warnings and errors go to stderr."


class Parser(ArgumentParser):
    """Flags take `_` or `-`, and a mistake gets one line where argparse would list every flag."""

    def __init__(self, command: str, description: str | None, *groups: Any, usage: str = "") -> None:
        usage = f"mil {command} {usage}[flags]"
        super().__init__(f"mil {command}", usage, description, epilog=QUIET, allow_abbrev=False)
        self.groups = groups
        self.switches: set[str] = set()
        for group in groups:
            section = self.add_argument_group(group.TITLE)
            for field in fields(group):
                self._add_field(section, field)

    def add_flag(self, name: str, **settings: Any) -> None:
        _add(self, name, **settings)

    def parse(self, argv: list[str]) -> tuple[Any, ...]:
        """An object for each dataclass, then a namespace of the other arguments."""
        # A switch may be followed by true or false, and must not swallow a file's name.
        spelled = [
            f"{word}=true" if word in self.switches and after.lower() not in TRUTHS else word
            for word, after in zip(argv, [*argv[1:], ""], strict=False)
        ]
        parsed, unknown = self.parse_known_args(spelled)
        if unknown:
            self.error(f"unknown argument {unknown[0].partition('=')[0]}")
        values = vars(parsed)
        objects = [
            group(**{field.name: values.pop(field.name) for field in fields(group)}) for group in self.groups
        ]
        return *objects, Namespace(**values)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def _add_field(self, section: Any, field: Field[Any]) -> None:
        settings = dict(field.metadata)
        kind = next((own for own in get_args(field.type) if own is not NoneType), field.type)
        if kind is bool:
            settings |= {"type": _truth, "nargs": "?", "const": True, "metavar": "true|false"}
            self.switches |= {f"--{field.name}", f"--{field.name.replace('_', '-')}"}
        elif get_origin(kind) is list:
            settings |= {"nargs": "+"}
        else:
            settings |= {"type": kind}
        _add(section, field.name, default=field.default, **settings)


def _add(section: Any, name: str, aliases: tuple[str, ...] = (), **settings: Any) -> None:
    """The help shows one spelling."""
    if "choices" not in settings and settings.get("action") not in ("store_true", "store_const"):
        settings.setdefault("metavar", name.rpartition("_")[2].upper())
    required = settings.pop("required", False)
    others = {f"--{name.replace('_', '-')}", *aliases} - {f"--{name}"}
    if required:
        section.add_argument(f"--{name}", *sorted(others), required=True, **settings)
        return
    section.add_argument(f"--{name}", **settings)
    if others:
        section.add_argument(*sorted(others), **settings | {"dest": name, "help": SUPPRESS})


def _truth(word: str) -> bool:
    if word.lower() not in TRUTHS:
        raise ArgumentTypeError(f"give true or false, not {word!r}")
    return TRUTHS[word.lower()]
