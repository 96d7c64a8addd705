"""OLID's tweets (Zampieri et al. 2019), in three splits that share no text."""

import csv
import random
from pathlib import Path

from .bag_records import Message
from .sources import find_source

VALIDATION_SHARE = 0.1
PROVENANCE = """\
- **Source:** OLID v1.0 (Zampieri et al. 2019), https://sites.google.com/site/offensevalsharedtask/olid
- **Labelled by:** OLID's crowd workers, tweet by tweet. A bag is offensive if one of its tweets is.
- **Terms:** OLID states no licence, and its authors ask for a citation.
"""


def read_olid(data_dir: str | None, seed: int) -> dict[str, list[Message]]:
    """The test split is OLID's own. Validation is a seeded tenth of the training file's texts."""
    labels = dict(_rows(find_source("olid", "labels-levela.csv", data_dir), ","))
    test_rows = _rows(find_source("olid", "testset-levela.tsv", data_dir), "\t")[1:]
    test = [Message(tweet_id, text, int(labels[tweet_id] == "OFF")) for tweet_id, text in test_rows]

    test_texts = {tweet.text for tweet in test}
    rows = _rows(find_source("olid", "olid-training-v1.0.tsv", data_dir), "\t")[1:]
    rest = [Message(row[0], row[1], int(row[2] == "OFF")) for row in rows if row[1] not in test_texts]
    texts = sorted({tweet.text for tweet in rest})
    held_out = set(random.Random(seed).sample(texts, round(VALIDATION_SHARE * len(texts))))
    return {
        "train": [tweet for tweet in rest if tweet.text not in held_out],
        "validation": [tweet for tweet in rest if tweet.text in held_out],
        "test": test,
    }


def _rows(path: Path, delimiter: str) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))
