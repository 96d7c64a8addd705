"""Model-written, model-labelled contrast pairs, from the templates in `written/`.

In those files, `{name} = a | b` defines a list, and `[insult threat]` labels the templates below it.
`[clear *5]` also asks for five times the usual number of rows from each.
A template draws from a list with `{name}`, and among its own choices with `(a|b)`. The English files share
their lists, and each other language has its own.
"""

import random
import re
import zlib
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .sources import CATEGORIES, SWEARING

WRITTEN = Path(__file__).parent / "written"
CHOICE = re.compile(r"\{(\w+)\}|\(([^()]*\|[^()]*)\)")
SWEAR_WORD = re.compile(
    r"f+u*c?k|shit|bitch|ass\b|asshole|bastard|dick|prick|twat|wank|douche|cock|tits|pussy"
)
FRAME = "frame"  # the label of a frame
LINE = "<>"  # the place of the line inside a frame


class Template(NamedTuple):
    """A written line with gaps, which words from its `lists` fill."""

    text: str
    labels: list[str]
    language: str
    lists: dict[str, list[str]]
    weight: int = 1

    def filled(self, rng: random.Random) -> str:
        """Make every choice, and those inside the choices too."""
        text = self.text
        while CHOICE.search(text):
            text = CHOICE.sub(
                lambda found: rng.choice(self.lists[found[1]] if found[1] else found[2].split("|")), text
            )
        text = " ".join(text.split()).replace(" ,", ",")
        return re.sub(r"\b([Aa]) (?=[aeio]|ugl)", r"\1n ", text) if self.language == "en" else text

    @property
    def split(self) -> str:
        """Keep a sixteenth of the ordinary English templates for validation. The others are too few."""
        can_be_spared = self.language == "en" and self.weight == 1
        return "validation" if can_be_spared and zlib.crc32(self.text.encode()) % 16 == 0 else "train"


@cache
def templates() -> list[Template]:
    """Read every template of every language."""
    lists_by_language: dict[str, dict[str, list[str]]] = defaultdict(dict)
    found = []
    for file in sorted(WRITTEN.rglob("*.txt")):
        language = "en" if file.parent == WRITTEN else file.stem
        lists = lists_by_language[language]
        labels: list[str] = []
        weight = 1
        for line in file.read_text(encoding="utf-8").splitlines():
            if defined := re.fullmatch(r"\{(\w+)\} =(.*)", line):
                lists[defined[1]] = [word.strip() for word in defined[2].split("|")]
            elif line.startswith("["):
                names, _, times = line.strip("[]").partition("*")
                labels = names.split()
                weight = int(times or 1)
            elif line and not line.startswith("#"):
                found.append(Template(line, labels, language, lists, weight))
    return found


def written_rows(per_template: int, seed: int = 0) -> pd.DataFrame:
    """Fill each template in up to `per_template` ways, or twice as many if it has very many choices."""
    rng = random.Random(seed)
    rows = []
    for template in templates():
        if template.labels == [FRAME]:
            continue
        count = per_template * template.weight
        texts = [*filter(None, dict.fromkeys(template.filled(rng) for _ in range(4 * count)))]
        has_many_choices = len(texts) > 3.4 * count
        for text in texts[: count * (2 if has_many_choices else 1)]:
            row = {
                "text": _with_any_ending(text, rng),
                "split": template.split,
                "language": template.language,
            }
            rows.append(row | labels_of(text, template.labels, template.language))
    return pd.DataFrame(rows).assign(source="written")


def labels_of(text: str, kinds: list[str], language: str) -> dict[str, float]:
    """Give a written line all its labels. NaN stands for one that its kinds don't settle."""
    labels = {category: float(category in kinds) for category in CATEGORIES}
    if kinds == ["clear"]:
        return labels | {"offensive": 0.0}
    if kinds == ["profanity"]:
        return labels | {"offensive": SWEARING}
    swears = float(bool(SWEAR_WORD.search(text))) if language == "en" else np.nan
    return labels | {
        "offensive": 1.0,
        "insult": labels["insult"] or np.nan,
        "profanity": labels["profanity"] or swears,
    }


def _with_any_ending(text: str, rng: random.Random) -> str:
    """A closing full stop must say nothing of the label."""
    text = text.rstrip(".") or text
    return f"{text}." if text[-1].isalpha() and rng.random() < 0.3 else text
