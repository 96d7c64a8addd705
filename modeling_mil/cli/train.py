"""Train on labelled conversations. Its help is `train_help.txt`, which needs no slow import to show."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError


def run(argv: list[str]) -> None:
    """Run `mil train` with these arguments."""
    if {"-h", "--help"} & set(argv):
        print(Path(__file__).with_name("train_help.txt").read_text(encoding="utf-8"), end="")
        raise SystemExit(0)
    from .train_flags import train

    settings = {}
    if argv and argv[0].endswith(".json") and not argv[0].startswith("-"):
        settings = _read_arguments_file(argv[0])
        argv = argv[1:]
    if results := train(settings, argv):
        print(json.dumps(results, indent=2))


def _read_arguments_file(path: str) -> dict[str, Any]:
    try:
        settings = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"The arguments file {path} can't be read ({error}). Check it.") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not an object of arguments. For data, use --train_file {path}")
    return settings
