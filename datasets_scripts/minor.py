"""MINOR: a post and its responses as a bag, labelled by a model. Rebuilt from Liu et al. 2022, §5.1."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import datasets

from .bag_records import bag_features
from .errors import SourceError
from .label_files import json_lines, read_label_file, relabel
from .masking import mask
from .sources import find_source

HELD_OUT_SHARE = 0.1  # for validation, and again for test

DESCRIPTION = """\
A post and its responses make a bag, by the recipe of Liu et al. (2022), whose own release we did not
find. Links, addresses, nicknames and phone numbers are masked by rules. Splits share no post.

- **Source:** {source}
- **Labelled by:** {labellers}
"""
SRQ = (
    "Stance in Replies and Quotes (Villa-Cox et al. 2020), doi:10.5281/zenodo.3609277, in a copy that "
    "is smaller than the paper's.\n- **Terms:** SRQ's licence is not confirmed."
)
OWN = "threads supplied by whoever built this copy.\n- **Terms:** those of the threads' owner."
MODEL_ONLY = (
    "an annotator model. Every split is **model-labelled** and no person checked it, so scores on it "
    "measure agreement with the annotator."
)
HUMAN_TEST = (
    "train and validation are **model-labelled**, so scores on them measure agreement with the "
    "annotator. The test labels came from a file of human labels."
)


@dataclass
class MinorConfig(datasets.BuilderConfig):
    """All three files are JSON Lines.

    Args:
        labels_file: The annotator's `id` and `instance_labels`. `mil build minor` writes it.
        threads_file: Threads to use in place of SRQ's: `id` and `texts`, the post first.
        test_labels_file: People's `id` and `instance_labels`. Those threads become the test split.
    """

    labels_file: str | None = None
    threads_file: str | None = None
    test_labels_file: str | None = None
    seed: int = 0


class Minor(datasets.GeneratorBasedBuilder):
    """Builds the dataset `minor`."""

    VERSION = datasets.Version("1.0.0")
    BUILDER_CONFIG_CLASS = MinorConfig

    def _info(self) -> datasets.DatasetInfo:
        description = DESCRIPTION.format(
            source=OWN if self.config.threads_file else SRQ,
            labellers=HUMAN_TEST if self.config.test_labels_file else MODEL_ONLY,
        )
        return datasets.DatasetInfo(description=description, features=bag_features())

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        config = self.config
        if not config.labels_file:
            raise SourceError(
                "MINOR needs an annotator's labels. Run `mil build minor`, or give labels_file."
            )
        splits = split_threads(config.data_dir, config.threads_file, config.test_labels_file, config.seed)
        labels = read_label_file(config.labels_file)
        for name, bags in splits.items():
            splits[name] = [
                bag if "label" in bag else relabel(bag, labels, config.labels_file) for bag in bags
            ]
        return [
            datasets.SplitGenerator(name, gen_kwargs={"bags": tuple(bags)}) for name, bags in splits.items()
        ]

    def _generate_examples(self, bags: tuple[dict[str, Any], ...]) -> Iterator[tuple[int, Any]]:
        yield from enumerate(bags)


def split_threads(
    data_dir: str | None, threads_file: str | None, test_labels_file: str | None, seed: int
) -> dict[str, list[dict[str, Any]]]:
    """Give the threads of each split, with their private details masked.

    Only those that people labelled have labels yet.
    """
    threads = _own_threads(threads_file) if threads_file else _srq_threads(data_dir)
    threads = [thread | {"texts": [mask(text) for text in thread["texts"]]} for thread in threads]
    # By the post's text, since one text can be posted under several ids.
    posts = sorted({thread["texts"][0] for thread in threads})
    if len(posts) < 3:
        raise SourceError(f"{threads_file} has {len(posts)} distinct posts. Three splits need at least 3.")
    random.Random(seed).shuffle(posts)
    held = max(1, round(HELD_OUT_SHARE * len(posts)))
    test_posts = set(posts[:held])
    if test_labels_file:
        threads = _with_human_labels(threads, test_labels_file)
        test_posts = {thread["texts"][0] for thread in threads if "label" in thread}
    others = [post for post in posts if post not in test_posts]
    if len(others) <= held:
        raise SourceError(f"{test_labels_file} leaves no thread to train on. Label fewer, or add threads.")
    split_of = dict.fromkeys(others, "train") | dict.fromkeys(others[:held], "validation")
    return {
        split: [thread for thread in threads if split_of.get(thread["texts"][0], "test") == split]
        for split in ("train", "validation", "test")
    }


def _with_human_labels(threads: list[dict[str, Any]], path: str) -> list[dict[str, Any]]:
    labels = read_label_file(path)
    unknown = sorted(labels.keys() - {thread["id"] for thread in threads})
    if unknown or not labels:
        raise SourceError(f"{path} must label some of the threads, by id. Ids of no thread: {unknown[:3]}.")
    posts = {thread["texts"][0] for thread in threads if thread["id"] in labels}
    # A thread with the same post is in the test split too, so it needs people's labels as well.
    return [relabel(thread, labels, path) if thread["texts"][0] in posts else thread for thread in threads]


def _srq_threads(data_dir: str | None) -> list[dict[str, Any]]:
    rows = [row for _, row in json_lines(find_source("srq", "stance_dataset.json", data_dir))]
    # A post's text is stored with only one of its responses.
    threads = {
        row["target_id"]: {row["target_id"]: row["target_text"]} for row in rows if row.get("target_text")
    }
    for row in rows:
        threads[row["target_id"]][row["response_id"]] = row["response_text"]
    return [
        {"id": post, "texts": list(texts.values()), "instance_ids": list(texts)}
        for post, texts in threads.items()
    ]


def _own_threads(path: str) -> list[dict[str, Any]]:
    threads: dict[str, dict[str, Any]] = {}
    for where, record in json_lines(path):
        bag_id = str(record.get("id", len(threads)))
        texts = record.get("texts")
        if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
            raise SourceError(f'{where}: write it as {{"id": "t1", "texts": ["the post", "a response"]}}.')
        if bag_id in threads:
            raise SourceError(f"{where}: the id {bag_id!r} is used twice. Give each thread its own.")
        ids = record.get("instance_ids") or [f"{bag_id}-{place}" for place in range(len(texts))]
        threads[bag_id] = {"id": bag_id, "texts": texts, "instance_ids": ids}
    return list(threads.values())
