"""Every flag of `mil train`. It alone parses with transformers, since it takes `TrainingArguments`."""

import logging
import sys
from contextlib import redirect_stdout
from dataclasses import fields
from io import StringIO
from pathlib import Path
from typing import Any, NoReturn

from transformers import HfArgumentParser

from ..data.options import ReadOptions
from ..errors import InputError
from ..notes import hides_progress, is_quiet
from ..training.arguments import MultiInstanceTrainingArguments
from ..training.checkpoints import last_checkpoint
from ..training.run import run_training
from ..training.run_arguments import DataArguments, ModelArguments
from ..training.splits import default_output_dir

logger = logging.getLogger(__name__)
GROUPS: Any = (ModelArguments, DataArguments, ReadOptions, MultiInstanceTrainingArguments)


class TrainParser(HfArgumentParser):
    """Parses our flags together with those of `TrainingArguments`."""

    def __init__(self) -> None:
        super().__init__(GROUPS, prog="mil train", usage="mil train [FLAGS.json] [flags]", allow_abbrev=False)
        self.add_argument("--help_all", "--help-all", action="help", help="Show every flag.")

    def error(self, message: str) -> NoReturn:
        """Raise the mistake as an `InputError`, where argparse would exit."""
        raise InputError(f"{message}. See `mil train --help`.")


def train(settings: dict[str, Any], argv: list[str] | None = None) -> dict[str, Any] | None:
    """Train with `settings` as the flags' defaults. The main process gets the metrics by split."""
    parser = TrainParser()
    if unknown := sorted(settings.keys() - {field.name for group in GROUPS for field in fields(group)}):
        parser.error(f"There is no training argument {unknown[0]!r}")
    parser.set_defaults(**({"disable_tqdm": True} if hides_progress() else {}) | settings)
    named, unknown = parser.parse_known_args(argv or [])
    if unknown:
        parser.error(f"unknown argument {unknown[0].partition('=')[0]}")
    if named.output_dir is None:
        parser.set_defaults(output_dir=default_output_dir(named.train_file or named.dataset_name))
    try:
        model_flags, data_flags, options, args = parser.parse_args_into_dataclasses(
            argv or [], look_for_args_file=False
        )
    except (ValueError, TypeError) as error:  # from TrainingArguments' own checks
        raise InputError(str(error)) from error
    with redirect_stdout(StringIO() if is_quiet() else sys.stderr):  # Trainer prints its log
        results = run_training(model_flags, data_flags, options, args)
    return results if args.process_index == 0 else None


def train_what_is_left(settings: dict[str, Any], folder: Path, argv: list[str] | None = None) -> None:
    """Keep the folder's finished model, else go on from its last checkpoint, else start."""
    if (folder / "config.json").exists():
        logger.info("Using the model in %s. Delete the folder to train again.", folder)
        return
    resume = str(folder) if last_checkpoint(folder) else None
    train(settings | {"output_dir": str(folder), "resume_from_checkpoint": resume}, argv)
