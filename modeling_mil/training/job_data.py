"""The bags of a training run, checked before any long work."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..data.decisions import apply_decisions, read_decisions
from ..data.holdout import hold_out
from ..data.inspection import check_labels, summary, warnings
from ..data.options import ReadOptions
from ..data.reading import Bag, read_labelled
from ..errors import InputError
from ..hub.dataset_folder import open_dataset
from ..notes import note
from .arguments import MultiInstanceTrainingArguments
from .job_arguments import DataArguments

DEFAULT_DATASET = "olid_bags"
RUN_NAMES = {"olid_bags": "olid", "olid": "olid_tweets", "-": "model", "": "model"}


@dataclass
class Splits:
    train: Any  # a list of bags, or a stream
    validation: list[Bag]
    test: list[Bag] | None
    dataset_name: str | None


def default_output_dir(source: str | None) -> str:
    name = Path(source or DEFAULT_DATASET).name.partition(".")[0]
    return f"runs/{RUN_NAMES.get(name, name)}"


def load_splits(
    data: DataArguments,
    options: ReadOptions,
    args: MultiInstanceTrainingArguments,
    keep_instance_labels: bool,
) -> Splits:
    """Without `keep_instance_labels`, the only message labels that training gets are decisions."""
    with_test, seed = args.do_predict, args.seed
    if data.decisions and data.streaming:
        raise InputError("--decisions can't be matched against a stream. Leave out --streaming.")
    decisions = read_decisions(data.decisions or [])
    if data.train_file and (data.dataset_name or data.streaming):
        raise InputError("--train_file goes with neither --dataset_name nor --streaming. Give one source.")
    name = None if data.train_file else data.dataset_name or DEFAULT_DATASET
    sources: dict[str, Any] = {"train": data.train_file}
    if name:
        cuts = {"cut": data.solid_cut, "max_std": data.solid_max_std}
        sources = dict(open_dataset(name, data.data_dir, data.streaming, data.dataset_config_name, **cuts))
    if data.validation_file:
        sources["validation"] = data.validation_file
    for split in ("train", *["validation"] * data.streaming, *["test"] * with_test):
        if split not in sources:
            raise InputError(f"This run needs a {split} split, and the data has only: {', '.join(sources)}.")

    wanted = ["train"] * (not data.streaming) + ["validation"] + ["test"] * with_test
    wanted = [split for split in wanted if split in sources]
    bags = dict(zip(wanted, read_labelled([sources[split] for split in wanted], options), strict=True))
    for split in bags:
        source = sources[split]
        check_labels(bags[split], source if isinstance(source, str) else f"The {split} split of {name}")
    if "validation" not in bags:
        bags["train"], bags["validation"] = hold_out(bags["train"], data.validation_share)
    if data.decisions:
        for bag in [] if keep_instance_labels else bags["train"]:
            bag.pop("instance_labels", None)
        apply_decisions(decisions, bags["train"], bags["validation"])
    if (most := data.max_train_samples) is not None:
        if data.streaming or most < 2:
            raise InputError("--max_train_samples must be at least 2. For a stream, use --max_steps.")
        bags["train"] = random.Random(seed).sample(bags["train"], min(most, len(bags["train"])))
        check_labels(bags["train"], "The sample of --max_train_samples")
    for split in bags:
        note(f"{split.capitalize()}: {summary(bags[split])}.")

    splits = Splits(bags.get("train"), bags["validation"], bags.get("test"), name and _public_name(name))
    if data.streaming:
        if options != ReadOptions():
            raise InputError("A stream must hold bag records as they are. Leave out the reading flags.")
        return replace(splits, train=sources["train"].shuffle(seed=seed))
    for warning in warnings(splits.train, splits.validation):
        note(f"Warning: {warning}")
    return splits


def has_instance_labels(bags: list[Bag]) -> bool:
    """Of both classes, which is what a loss or a threshold needs."""
    return {0, 1} <= {label for bag in bags for label in bag.get("instance_labels") or []}


def _public_name(name: str) -> str:
    return Path(name).resolve().name if Path(name).exists() else name
