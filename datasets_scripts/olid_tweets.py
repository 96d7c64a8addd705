"""OLID's tweets (Zampieri et al. 2019), in three splits that share no text."""

import csv
import random
from pathlib import Path

from .bag_records import Message
from .sources import find_source

# Each sub-task's column in the training file, and its label that counts as 1.
TASKS = {"a": (2, "OFF"), "b": (3, "TIN")}
PROVENANCE = """\
- **Source:** OLID v1.0 (Zampieri et al. 2019), https://sites.google.com/site/offensevalsharedtask/olid
- **Labelled by:** OLID's crowd workers, tweet by tweet. A bag is offensive if one of its tweets is.
- **Terms:** OLID states no licence, and its authors ask for a citation.
"""


def read_olid(
    data_dir: str | None, seed: int, task: str = "a", validation_share: float = 0.1
) -> dict[str, list[Message]]:
    """Read OLID's tweets, by split.

    The test split is OLID's own. Validation is a seeded share of the training file's texts.
    """
    column, positive = TASKS[task]
    labels = dict(_rows(find_source("olid", f"labels-level{task}.csv", data_dir), ","))
    test_rows = _rows(find_source("olid", f"testset-level{task}.tsv", data_dir), "\t")[1:]
    test = [Message(tweet_id, text, int(labels[tweet_id] == positive)) for tweet_id, text in test_rows]

    test_texts = {tweet.text for tweet in test}
    rest = [
        Message(row[0], row[1], int(row[column] == positive))
        for row in _rows(find_source("olid", "olid-training-v1.0.tsv", data_dir), "\t")[1:]
        if row[column] != "NULL" and row[1] not in test_texts
    ]
    texts = sorted({tweet.text for tweet in rest})
    held_out = set(random.Random(seed).sample(texts, round(validation_share * len(texts))))
    return {
        "train": [tweet for tweet in rest if tweet.text not in held_out],
        "validation": [tweet for tweet in rest if tweet.text in held_out],
        "test": test,
    }


def _rows(path: Path, delimiter: str) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))
