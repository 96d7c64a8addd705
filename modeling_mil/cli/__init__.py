"""The `mil` command."""

import json
import sys
from pathlib import Path

from transformers import HfArgumentParser

from ..training.arguments import MultiInstanceTrainingArguments
from ..training.job import run_training
from ..training.job_arguments import DataArguments, ModelArguments


def main(argv: list[str]) -> int:
    parser = HfArgumentParser([ModelArguments, DataArguments, MultiInstanceTrainingArguments])
    parser.set_defaults(**json.loads(Path(argv[1]).read_text(encoding="utf-8")))
    run_training(*parser.parse_args_into_dataclasses(argv[2:]))
    return 0
