"""ToxiChat (Baheti et al. 2021): Reddit threads with a crowd label on every message."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import datasets

from .bag_records import Message, bag_features, bag_record

# A loading script gets only the files that it imports itself.
from .errors import SourceError as SourceError
from .label_files import read_label_file, relabel
from .sources import find_source

FILES = {"train": "train.jsonl", "validation": "dev.jsonl", "test": "test.jsonl"}

DESCRIPTION = """\
Reddit threads from ToxiChat, in its own splits. A thread is a bag. The two chatbot replies that
ToxiChat adds to each thread are left out.

- **Source:** ToxiChat (Baheti et al. 2021), https://github.com/abaheti95/ToxiChat
- **Labelled by:** {labellers}
- **Terms:** CC BY-SA 4.0.
"""
CROWD = "ToxiChat's crowd workers, message by message."
RELABELLED = (
    f"train and validation are **model-labelled**, by an annotator model. Test is labelled by {CROWD}"
)


@dataclass
class ToxiChatConfig(datasets.BuilderConfig):
    """`labels_file` holds a model's labels, which replace those of train and validation."""

    labels_file: str | None = None


class ToxiChat(datasets.GeneratorBasedBuilder):
    """Builds the dataset `toxichat`."""

    VERSION = datasets.Version("1.0.0")
    BUILDER_CONFIG_CLASS = ToxiChatConfig

    def _info(self) -> datasets.DatasetInfo:
        description = DESCRIPTION.format(labellers=RELABELLED if self.config.labels_file else CROWD)
        return datasets.DatasetInfo(description=description, features=bag_features(), license="cc-by-sa-4.0")

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        splits = {split: read_threads(split, self.config.data_dir) for split in FILES}
        if self.config.labels_file:
            labels = read_label_file(self.config.labels_file)
            for split in ("train", "validation"):
                splits[split] = [relabel(bag, labels, self.config.labels_file) for bag in splits[split]]
        return [
            datasets.SplitGenerator(name, gen_kwargs={"bags": tuple(bags)}) for name, bags in splits.items()
        ]

    def _generate_examples(self, bags: tuple[dict[str, Any], ...]) -> Iterator[tuple[int, Any]]:
        yield from enumerate(bags)


def read_threads(split: str, data_dir: str | None) -> list[dict[str, Any]]:
    """Read one split of ToxiChat as bags."""
    with find_source("toxichat", FILES[split], data_dir).open(encoding="utf-8") as lines:
        return [_thread(f"{split}-{n}", json.loads(line)["reddit_thread"]) for n, line in enumerate(lines)]


def _thread(bag_id: str, turns: list[dict[str, Any]]) -> dict[str, Any]:
    messages = [
        Message(
            f"{bag_id}-{turn['turn_id']}", turn["text"].strip(), int(turn["offense_label"] == "Offensive")
        )
        for turn in turns
    ]
    return bag_record(bag_id, messages)
