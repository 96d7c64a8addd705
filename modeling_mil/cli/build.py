"""Build a research dataset, as a folder that `load_dataset` reads."""

import json
import logging
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from datasets_scripts import minor, toxichat

from ..atomic import claimed
from ..errors import InputError
from ..hub.dataset_folder import BUILDERS, build_dataset, check_replaceable
from ..inference.loading import load
from ..model.flags import Policy
from .parser import Parser
from .train_flags import train_what_is_left

logger = logging.getLogger(__name__)
# The flags that only some datasets take, and those datasets.
DATASETS_OF_FLAG = {
    "draw": ["olid_bags"],
    "annotator": ["minor", "toxichat"],
    "threads_file": ["minor"],
    "test_labels_file": ["minor"],
}
ANNOTATOR = Path("runs/annotator")


def run(argv: list[str]) -> None:
    """Run `mil build` with these arguments."""
    parser = Parser("build", __doc__, usage="NAME ")
    parser.add_argument("name", choices=[name for name in BUILDERS if name != "solid"])
    parser.add_flag("data_dir", help="Raw files. Then $MIL_DATA_DIR, the cache and a download are tried.")
    parser.add_flag("output_dir", help="Default: the dataset's name.")
    parser.add_flag("seed", type=int, default=0, help="Of the splits and the bags.")
    parser.add_flag("draw", type=int, help="olid_bags: cluster and bag the test tweets anew.")
    parser.add_flag("annotator", help="minor, toxichat: the model that labels. minor trains one if need be.")
    parser.add_flag("threads_file", help="minor: your own threads, as JSON Lines.")
    parser.add_flag("test_labels_file", help="minor: people's labels for the test split, as JSON Lines.")
    [args] = parser.parse(argv)
    for flag, names in DATASETS_OF_FLAG.items():
        if getattr(args, flag) is not None and args.name not in names:
            raise InputError(f"--{flag} is for {' and '.join(names)} only. Leave it out.")
    folder = Path(args.output_dir or args.name)
    with claimed(folder, filter(None, [args.threads_file, args.test_labels_file])):
        check_replaceable(folder)
        _build(args, folder)


def _build(args: Namespace, folder: Path) -> None:
    if args.name == "minor":
        _build_minor(args, folder)
    elif args.name == "toxichat" and args.annotator:
        bags = [
            bag for split in ("train", "validation") for bag in toxichat.read_threads(split, args.data_dir)
        ]
        _build_annotated("toxichat", folder, bags, args.annotator, data_dir=args.data_dir)
    else:
        numbers = {} if args.name == "toxichat" else {"seed": args.seed}
        if args.name == "olid_bags":
            numbers["draw"] = args.draw or 0
        build_dataset(args.name, folder, data_dir=args.data_dir, **numbers)


def _build_minor(args: Namespace, folder: Path) -> None:
    settings = {key: getattr(args, key) for key in ("data_dir", "threads_file", "test_labels_file", "seed")}
    bags = [bag for split in minor.split_threads(**settings).values() for bag in split]
    _build_annotated("minor", folder, bags, args.annotator or _annotator(args.data_dir), **settings)


def _annotator(data_dir: str | None) -> str:
    """Train the model that labels MINOR, unless an earlier run did, and give its folder."""
    logger.info("The annotator is a model trained on OLID's tweets.")
    settings = {"dataset_name": "olid", "fusion": "supervised", "per_device_train_batch_size": 32}
    train_what_is_left(settings | {"data_dir": data_dir}, ANNOTATOR)
    return str(ANNOTATOR)


def _build_annotated(name: str, folder: Path, bags: list[Any], annotator: str, **settings: Any) -> None:
    """Have the annotator, which is a model, label each message, and build the dataset with those labels."""
    scorer = load(annotator, "torch")
    config = scorer.files.config
    scorer = scorer.with_policy(Policy(scorer.threshold))  # a bag's score then changes no message's flag
    with tempfile.TemporaryDirectory() as scratch:
        labels_file = Path(scratch, "labels.jsonl")
        with labels_file.open("w", encoding="utf-8") as file:
            for prediction in scorer.predict(bags):
                labels = [int(instance["flagged"]) for instance in prediction["instances"]]
                print(json.dumps({"id": prediction["id"], "instance_labels": labels}), file=file)
        provenance = {"annotator": {"encoder": config["base_encoder"], "fusion": config["fusion"]}}
        build_dataset(name, folder, provenance, labels_file=str(labels_file), **settings)
