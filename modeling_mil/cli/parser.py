"""Flags in the manner of transformers' example scripts."""

from typing import Any, NoReturn

from transformers import HfArgumentParser

from ..errors import InputError


class Parser(HfArgumentParser):
    """Flags take `_` or `-`, and a mistake gets one line where argparse would list every flag."""

    def __init__(self, command: str, description: str | None, *dataclasses: Any) -> None:
        super().__init__(
            list(dataclasses), prog=f"mil {command}", description=description, allow_abbrev=False
        )

    def add_flag(self, name: str, **settings: Any) -> None:
        self.add_argument(*dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), **settings)

    def parse(self, argv: list[str]) -> tuple[Any, ...]:
        """An object for each dataclass, then a namespace of the other arguments, if there are any."""
        *parsed, unknown = self.parse_args_into_dataclasses(
            argv, return_remaining_strings=True, look_for_args_file=False
        )
        if unknown:
            self.error(f"unknown argument {unknown[0].partition('=')[0]}")
        return tuple(parsed)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")
