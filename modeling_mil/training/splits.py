"""The training, validation and test bags of a run, checked before any long work."""

import hashlib
import logging
import math
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.decisions import apply_decisions
from ..data.inspection import check_labels, summary, warnings
from ..data.options import ReadOptions
from ..data.reading import read_labelled
from ..errors import InputError
from ..hub.dataset_folder import open_dataset
from ..records import Bag
from ..review.db.sources import read_decisions
from .arguments import MultiInstanceTrainingArguments
from .data_shape import has_instance_labels
from .run_arguments import DataArguments

logger = logging.getLogger(__name__)
DEFAULT_DATASET = "olid_bags"
RUN_NAMES = {"olid_bags": "olid", "olid": "olid_tweets", "-": "model", "": "model"}


@dataclass
class Splits:
    """The bags that a run trains, validates and tests on."""

    train: Any  # a list of bags, or a stream
    validation: list[Bag]
    test: list[Bag] | None
    dataset_name: str | None


def default_output_dir(source: str | None) -> str:
    """Name a run's folder after its data."""
    name = Path(source or DEFAULT_DATASET).name.partition(".")[0]
    return f"runs/{RUN_NAMES.get(name, name)}"


def load_splits(
    data: DataArguments,
    options: ReadOptions,
    args: MultiInstanceTrainingArguments,
    keep_instance_labels: bool,
) -> Splits:
    """Read and check the splits.

    Without `keep_instance_labels`, the only message labels that training gets are decisions.
    """
    _check_flags(data, options)
    decisions = read_decisions(data.decisions or [])
    name = None if data.train_file else data.dataset_name or DEFAULT_DATASET
    sources = _sources(data, name, with_test=args.do_predict)
    stream = sources.pop("train") if data.streaming else None
    bags = dict(zip(sources, read_labelled(list(sources.values()), options), strict=True))
    for split, source in sources.items():
        check_labels(bags[split], source if isinstance(source, str) else f"The {split} split of {name}")
    if "validation" not in bags:
        bags["train"], bags["validation"] = hold_out(bags["train"], data.validation_share)
    if data.decisions:
        for bag in [] if keep_instance_labels else bags["train"]:
            bag.pop("instance_labels", None)
        apply_decisions(decisions, bags["train"], bags["validation"])
    if (most := data.max_train_samples) is not None:
        bags["train"] = random.Random(args.seed).sample(bags["train"], min(most, len(bags["train"])))
        check_labels(bags["train"], "The sample of --max_train_samples")
    for split in bags:
        logger.info("%s: %s.", split.capitalize(), summary(bags[split]))
    for warning in [] if data.streaming else warnings(bags["train"], bags["validation"]):
        logger.warning("%s", warning)
    if keep_instance_labels and not data.streaming and not has_instance_labels(bags["train"]):
        raise InputError(
            "This run trains on message labels, and the training data has none of both classes. Add "
            "`instance_labels`, or leave out `--fusion supervised` and `--instance_labels train`."
        )
    return Splits(
        bags.get("train", stream), bags["validation"], bags.get("test"), name and _public_name(name)
    )


def _check_flags(data: DataArguments, options: ReadOptions) -> None:
    if data.train_file and (data.dataset_name or data.streaming):
        raise InputError("--train_file goes with neither --dataset_name nor --streaming. Give one source.")
    if data.max_train_samples is not None and data.max_train_samples < 2:
        raise InputError("--max_train_samples must be at least 2.")
    if data.streaming and (data.decisions or data.max_train_samples or options != ReadOptions()):
        raise InputError(
            "A stream is taken as it is. Leave out --decisions, --max_train_samples and the reading flags."
        )


def _sources(data: DataArguments, name: str | None, with_test: bool) -> dict[str, Any]:
    """The files or datasets that this run reads, by split."""
    sources: dict[str, Any] = {"train": data.train_file}
    if name:
        cuts = {"cut": data.solid_cut, "max_std": data.solid_max_std}
        sources = dict(open_dataset(name, data.data_dir, data.streaming, data.dataset_config_name, **cuts))
    if data.validation_file:
        sources["validation"] = data.validation_file
    needed = {"train": True, "validation": data.streaming, "test": with_test}
    if absent := [split for split in needed if needed[split] and split not in sources]:
        raise InputError(f"This run needs a {absent[0]} split, and the data has only: {', '.join(sources)}.")
    return {split: sources[split] for split in needed if split in sources and (split != "test" or with_test)}


def _public_name(name: str) -> str:
    return Path(name).resolve().name if Path(name).exists() else name


def hold_out(bags: list[Bag], share: float) -> tuple[list[Bag], list[Bag]]:
    """Split by a hash of the id, so that a bag stays on its side as the export grows.

    A class that chance leaves with under half its share is topped up, and training keeps at least one.
    """
    if not 0 < share < 1:
        raise InputError(f"--validation_share must lie between 0 and 1, and is {share}.")
    held: set[str] = set()
    for label, word in enumerate(("clear", "offensive")):
        ids = sorted({bag["id"] for bag in bags if bag["label"] == label}, key=_lot)
        if len(ids) < 2:
            raise InputError(f"One {word} conversation can't be split. Add more, or give --validation_file.")
        drawn = sum(_lot(bag_id) < share for bag_id in ids)
        held.update(ids[: min(max(drawn, math.ceil(share * len(ids) / 2)), len(ids) - 1)])
    return [bag for bag in bags if bag["id"] not in held], [bag for bag in bags if bag["id"] in held]


def _lot(bag_id: str) -> float:
    return int.from_bytes(hashlib.sha256(bag_id.encode("utf-8", "replace")).digest()[:6]) / 2**48
