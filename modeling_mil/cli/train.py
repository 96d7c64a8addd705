"""Train on labelled conversations. A first argument FILE.json gives flags, which others override."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..data.options import ReadOptions
from ..errors import InputError
from ..notes import note
from ..training.arguments import MultiInstanceTrainingArguments
from ..training.checkpoints import last_checkpoint
from ..training.job import run_training
from ..training.job_arguments import DataArguments, ModelArguments
from ..training.job_data import default_output_dir
from .parser import Parser

GROUPS = (ModelArguments, DataArguments, ReadOptions, MultiInstanceTrainingArguments)


def run(argv: list[str]) -> None:
    settings = {}
    if argv and argv[0].endswith(".json") and not argv[0].startswith("-"):
        settings, argv = _read_arguments_file(argv[0]), argv[1:]
    if results := train(settings, argv):
        print(json.dumps(results, indent=2))


def train(settings: dict[str, Any], argv: list[str] | None = None) -> dict[str, Any] | None:
    """Train with `settings` as the flags' defaults. The main process gets the metrics by split."""
    known = {field.name for group in GROUPS for field in fields(group)}
    if unknown := sorted(settings.keys() - known):
        raise InputError(f"There is no training argument {unknown[0]!r}. See `mil train --help`.")
    parser = Parser("train", __doc__, *GROUPS)
    parser.set_defaults(**settings)
    named, _ = parser.parse_known_args(argv or [])
    if named.output_dir is None:
        parser.set_defaults(output_dir=default_output_dir(named.train_file or named.dataset_name))
    try:
        model_args, data_args, options, args = parser.parse(argv or [])
    except (ValueError, TypeError) as error:  # from TrainingArguments' own checks
        raise InputError(str(error)) from error
    with redirect_stdout(sys.stderr):  # Trainer prints its log
        results = run_training(model_args, data_args, options, args)
    return results if args.process_index == 0 else None


def train_what_is_left(settings: dict[str, Any], folder: Path, argv: list[str] | None = None) -> None:
    """Keep the folder's finished model, else go on from its last checkpoint, else start."""
    if (folder / "config.json").exists():
        note(f"Using the model in {folder}. Delete the folder to train again.")
        return
    resume = str(folder) if last_checkpoint(folder) else None
    train(settings | {"output_dir": str(folder), "resume_from_checkpoint": resume}, argv)


def _read_arguments_file(path: str) -> dict[str, Any]:
    try:
        settings = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"The arguments file {path} can't be read ({error}). Check it.") from error
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not an object of arguments. For data, use --train_file {path}")
    return settings
