"""Model-written lines with many given names, so that no name seems rude by its sound."""

import random
from pathlib import Path

import pandas as pd

from .written_rows import FRAME, Template, labels_of, templates

NAMES = Path(__file__).with_name("names.txt")
FRIENDLY = [
    "(hi|hey|morning|cheers|well done|good job|great stuff|bye|sorry|congrats|nice one)(,|) {name}(!|.|)",
    "(good job|well played|lovely|great work|take care), {name}(!|.) (Talk soon|Until tomorrow|Same time "
    "next week)(.|!|)",
    "{name} (is here|says hi|will be late|has the keys|won again|is on holiday|is coming over)",
    "(ask|call|tell|where is|have you met|this is|say hello to|follow|help) {name}",
    "(my|our) (uncle|aunt|friend|boss|neighbour|cousin) {name} (called|is in town|says thanks|retired)",
]
RUDE_SOUNDING = ["{rude_name}"] * 25


def named_rows(count: int, seed: int) -> pd.DataFrame:
    """The names stand in abuse too, so that they say nothing of the label."""
    chance, names = random.Random(seed), NAMES.read_text(encoding="utf-8").split()
    written = [
        own
        for own in templates()
        if own.language == "en" and own.split == "train" and "{name}" in own.text and own.labels != [FRAME]
    ]
    friendly = [Template(text, ["clear"], "en", written[0].lists) for text in FRIENDLY]
    rows = []
    for _ in range(count):
        template = chance.choice(chance.choice([friendly, friendly, written]))
        text = template._replace(lists=template.lists | {"name": names + RUDE_SOUNDING}).filled(chance)
        rows.append({"text": text, "language": "en", **labels_of(text, template)})
    return pd.DataFrame(rows).assign(source="written", weight=1.0)
