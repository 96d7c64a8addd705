"""Model-written, model-labelled contrast pairs, from the templates in `written/`.

In those files, `{name} = a | b` defines a list, and `[insult threat]` labels the templates below it.
A template draws from a list with `{name}`, and among its own choices with `(a|b)`.
"""

import random
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from .sources import CATEGORIES

WRITTEN = Path(__file__).parent / "written"
FINISHING = WRITTEN / "finishing"
CHOICE = re.compile(r"\{(\w+)\}|\(([^()]*\|[^()]*)\)")
SWEAR_WORD = re.compile(
    r"f+u*c?k|shit|bitch|ass\b|asshole|bastard|dick|prick|twat|wank|douche|cock|tits|pussy"
)
SWEARING = 0.7  # the overall label of swearing that attacks nobody


def templates(folder: Path = WRITTEN) -> tuple[dict[str, list[str]], list[tuple[str, list[str]]]]:
    """The lists by name, and each template with its labels.

    The finishing round may use the first one's lists.
    """
    lists, found = {} if folder == WRITTEN else templates()[0], []
    for file in sorted(folder.glob("*.txt")):
        labels: list[str] = []
        for line in file.read_text(encoding="utf-8").splitlines():
            if defined := re.fullmatch(r"\{(\w+)\} =(.*)", line):
                lists[defined[1]] = [word.strip() for word in defined[2].split("|")]
            elif line.startswith("["):
                labels = line.strip("[]").split()
            elif line and not line.startswith("#"):
                found.append((line, labels))
    return lists, found


def written_rows(per_template: int, seed: int = 0, folder: Path = WRITTEN) -> pd.DataFrame:
    """A twelfth of the first round's templates are for validation, whole."""
    lists, found = templates(folder)
    chance = random.Random(seed)
    rows = [
        {
            "text": text,
            "split": "train" if folder != WRITTEN or zlib.crc32(template.encode()) % 12 else "validation",
        }
        | _labels(text, labels)
        for template, labels in found
        for text in dict.fromkeys(_texts(template, lists, per_template, chance))
    ]
    return pd.DataFrame(rows).assign(source="written")


def _texts(template: str, lists: dict[str, list[str]], count: int, chance: random.Random) -> Iterator[str]:
    for _ in range(count):
        text, changes = template, 1
        while changes:
            text, changes = CHOICE.subn(
                lambda m: chance.choice(lists[m[1]] if m[1] else m[2].split("|")), text
            )
        text = re.sub(r"\b([Aa]) (?=[aeio]|ugl)", r"\1n ", " ".join(text.split()).replace(" ,", ","))
        if text:  # a closing mark must say nothing of the label
            yield text.rstrip(".") + "." * (chance.random() < 0.3 and text.rstrip(".")[-1:].isalpha())


def _labels(text: str, named: list[str]) -> dict[str, float]:
    labels = {category: float(category in named) for category in CATEGORIES}
    if named == ["clear"]:
        return labels | {"offensive": 0.0}
    if named == ["profanity"]:
        return labels | {"offensive": SWEARING}
    labels["profanity"] = labels["profanity"] or float(bool(SWEAR_WORD.search(text)))
    return labels | {"offensive": 1.0, "insult": labels["insult"] or np.nan}
