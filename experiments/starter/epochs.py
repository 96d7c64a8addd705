"""An epoch's rows: the mix, with fresh written rows, disguises and long messages each time."""

import random

import pandas as pd

from .disguises import disguised
from .mix import without
from .sources import LABELS
from .written_rows import FINISHING, written_rows

PER_TEMPLATE = 70
DISGUISED, LONG = 9000, 2600
REPLAYED = 14_000
SHORT = 70  # characters
# Their people were asked our very question, so their rows count for more.
WEIGHTS = {"OLID": 1.5, "ToxiChat": 2.0, "Davidson": 0.5, "fragments": 0.7, "Ubuntu IRC": 0.7}


def epoch_rows(taught: pd.DataFrame, held_out: list[str], seed: int) -> pd.DataFrame:
    chance = random.Random(seed)
    written = written_rows(PER_TEMPLATE, seed).query("split == 'train'")
    rows = pd.concat([taught, without(written, held_out)], ignore_index=True)
    made = without(pd.concat([_disguised(rows, chance), _long(rows, chance)]), held_out)
    rows = pd.concat([rows, made], ignore_index=True)
    rows["weight"] = rows.source.map(WEIGHTS).fillna(1.0)
    return rows.sample(frac=1, random_state=seed, ignore_index=True)


def finishing_rows(epoch: pd.DataFrame, held_out: list[str], seed: int) -> pd.DataFrame:
    """A short last round: wider contrast pairs, among rows of an epoch so that those are not forgotten.

    After the epochs alone, the model leans on the first templates' own words: it takes "tomato" for
    an insult.
    """
    chance, written = random.Random(seed), written_rows(PER_TEMPLATE, seed, FINISHING)
    made = pd.concat(
        [
            _disguised(written, chance).sample(1200, random_state=seed),
            _long(pd.concat([written, epoch[epoch.source != "written"]]), chance)[:300],
        ]
    )
    is_lone_word = (epoch.source == "written") & ~epoch.text.str.contains(" ")
    replayed = epoch[~is_lone_word].sample(REPLAYED, random_state=seed)
    rows = pd.concat([replayed, without(pd.concat([written, made]), held_out).assign(weight=1.0)])
    return rows.sample(frac=1, random_state=seed, ignore_index=True)


def _sure(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return rows[rows.offensive > 0.9], rows[rows.offensive < 0.05]


def _disguised(rows: pd.DataFrame, chance: random.Random) -> pd.DataFrame:
    """Clear rows too, or odd spelling itself would seem offensive."""
    short = rows[
        (rows.text.str.len() < SHORT) & rows.source.isin(["written", "fragments", "ConvAbuse", "Jigsaw"])
    ]
    seed = chance.getrandbits(32)
    chosen = pd.concat(own.sample(DISGUISED // 2, replace=True, random_state=seed) for own in _sure(short))
    return chosen.assign(text=[disguised(text, chance) for text in chosen.text], source="disguised")


def _long(rows: pd.DataFrame, chance: random.Random) -> pd.DataFrame:
    """Harmless lines around one more line, whose labels the whole takes.

    A mean would water that line down.
    """
    filler = _sure(rows[rows.source.isin(["written", "Ubuntu IRC", "quiet sentences", "ToxiChat", "CAD"])])[1]
    lines = [text for text in filler.text if 25 < len(text) < 130]
    written = rows[rows.source == "written"]
    chosen = written.sample(LONG, replace=True, random_state=chance.getrandbits(32))[["text", *LABELS]]

    def surrounded(text: str) -> str:
        parts = chance.choices(lines, k=chance.randint(2, 7))
        while sum(map(len, parts)) > 380:
            parts.pop()
        parts.insert(chance.randint(0, len(parts)), text)
        return " ".join(part + "." * part[-1].isalnum() for part in parts)

    return chosen.assign(text=[surrounded(text) for text in chosen.text], source="long")
