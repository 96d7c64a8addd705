"""Model-written, model-labelled contrast pairs, from the templates in `written/`.

In those files, `{name} = a | b` defines a list, and `[insult threat]` labels the templates below it.
A template draws from a list with `{name}`, and among its own choices with `(a|b)`. The English files share
their lists, and each other language has its own. Those in `late/` are for the late stages alone.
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

from .languages import SWEARING
from .sources import CATEGORIES

WRITTEN = Path(__file__).parent / "written"
CHOICE = re.compile(r"\{(\w+)\}|\(([^()]*\|[^()]*)\)")
SWEAR_WORD = re.compile(
    r"f+u*c?k|shit|bitch|ass\b|asshole|bastard|dick|prick|twat|wank|douche|cock|tits|pussy"
)
FRAME, LINE = "frame", "<>"


class Template(NamedTuple):
    text: str
    labels: list[str]
    language: str
    lists: dict[str, list[str]]
    is_late: bool = False

    def filled(self, chance: random.Random) -> str:
        text, changes = self.text, 1
        while changes:
            text, changes = CHOICE.subn(
                lambda found: chance.choice(self.lists[found[1]] if found[1] else found[2].split("|")), text
            )
        text = " ".join(text.split()).replace(" ,", ",")
        return re.sub(r"\b([Aa]) (?=[aeio]|ugl)", r"\1n ", text) if self.language == "en" else text

    @property
    def split(self) -> str:
        """A sixteenth of the English ones are for validation, whole.

        The other languages have none to spare.
        """
        return "train" if self.language != "en" or zlib.crc32(self.text.encode()) % 16 else "validation"


@cache
def templates(with_late: bool = False) -> list[Template]:
    of_languages: dict[str, dict[str, list[str]]] = defaultdict(dict)
    found = []
    for file in sorted(WRITTEN.rglob("*.txt")):
        language, is_late = "en" if file.parent == WRITTEN else file.stem, file.parent.name == "late"
        if is_late and not with_late:
            continue
        lists = of_languages[language]
        labels: list[str] = []
        for line in file.read_text(encoding="utf-8").splitlines():
            if defined := re.fullmatch(r"\{(\w+)\} =(.*)", line):
                lists[defined[1]] = [word.strip() for word in defined[2].split("|")]
            elif line.startswith("["):
                labels = line.strip("[]").split()
            elif line and not line.startswith("#"):
                found.append(Template(line, labels, language, lists, is_late))
    return found


def written_rows(per_template: int, seed: int = 0, per_late: int = 0) -> pd.DataFrame:
    """A template with many choices gives twice as many rows as a plain one."""
    chance, rows = random.Random(seed), []
    for template in templates(with_late=per_late > 0):
        if template.labels == [FRAME]:
            continue
        count = per_late if template.is_late else per_template
        texts = [*filter(None, dict.fromkeys(template.filled(chance) for _ in range(3 * count)))]
        most = count * (1 if template.language == "en" and len(texts) < 2.7 * count else 2)
        for text in texts[:most]:
            # A closing mark must say nothing of the label.
            text = text.rstrip(".") + "." * (chance.random() < 0.3 and text.rstrip(".")[-1:].isalpha())
            own = {"text": text, "split": template.split, "language": template.language}
            rows.append(own | labels_of(text, template))
    return pd.DataFrame(rows).assign(source="written", weight=1.0)


def labels_of(text: str, template: Template) -> dict[str, float]:
    labels = {category: float(category in template.labels) for category in CATEGORIES}
    if template.labels == ["clear"]:
        return labels | {"offensive": 0.0}
    if template.labels == ["profanity"]:
        return labels | {"offensive": SWEARING}
    swears = float(bool(SWEAR_WORD.search(text))) if template.language == "en" else np.nan
    return labels | {
        "offensive": 1.0,
        "insult": labels["insult"] or np.nan,
        "profanity": labels["profanity"] or swears,
    }
