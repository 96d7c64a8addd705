"""The stages of training, and each one's rows. Written and made rows are fresh in each."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from .languages import LANGUAGE_SOURCES
from .made_rows import disguised_rows, framed_rows, long_rows
from .mix import drawn_rows, without
from .named_rows import named_rows
from .sources import SOURCES
from .written_rows import written_rows

RARELY_GRAVE = 0.03  # no set of another language says which of its abuse is grave, and little of it is


@dataclass
class Material:
    train: pd.DataFrame
    held_out: set[str]
    taught: Callable[[], pd.DataFrame]  # slow, so the first stages do without it
    words: Callable[[], pd.DataFrame]

    def labelled(self, seed: int) -> pd.DataFrame:
        return drawn_rows(self.train[self.train.source != "Ubuntu IRC"], 0.25, seed)

    def languages(self, seed: int) -> pd.DataFrame:
        return self._with_made([self._abroad(0.45, seed)], seed, 14, disguised=1000, framed=3000, long=100)

    def everything(self, seed: int) -> pd.DataFrame:
        parts = [self._abroad(0.9, seed), self.taught()]
        return self._with_made(parts, seed, 28, disguised=6000, framed=16_000, long=1400)

    def finishing(self, seed: int) -> pd.DataFrame:
        parts = [self._abroad(0.08, seed), self.taught().sample(frac=0.08, random_state=seed)]
        parts.append(without(named_rows(2000, seed), self.held_out))
        return self._with_made(parts, seed, 6, disguised=1200, framed=2500, long=300)

    def widening(self, seed: int) -> pd.DataFrame:
        english = self.train[self.train.source.isin(SOURCES.keys() - {"Ubuntu IRC"})]
        parts = [self._abroad(0.25, seed), drawn_rows(english, 0.08, seed)]
        return self._with_made(parts, seed, 4, disguised=1500, framed=6000, long=900, per_late=16)

    def steadying(self, seed: int) -> pd.DataFrame:
        parts = [self._abroad(0.45, seed), self.taught().sample(frac=0.6, random_state=seed), self.words()]
        parts.append(without(named_rows(2000, seed), self.held_out))
        return self._with_made(parts, seed, 12, disguised=6000, framed=26_000, long=4500, per_late=28)

    def _abroad(self, share: float, seed: int) -> pd.DataFrame:
        rows = drawn_rows(self.train[self.train.source.isin(LANGUAGE_SOURCES)], share, seed)
        return rows.fillna({"severe": RARELY_GRAVE})

    def _with_made(
        self,
        parts: list[pd.DataFrame],
        seed: int,
        per_template: int,
        disguised: int,
        framed: int,
        long: int,
        per_late: int = 0,
    ) -> pd.DataFrame:
        written = without(written_rows(per_template, seed, per_late).query("split == 'train'"), self.held_out)
        rows, chance = pd.concat([*parts, written], ignore_index=True), random.Random(seed)
        is_late = per_late > 0
        made = pd.concat(
            [
                disguised_rows(rows, disguised, chance),
                framed_rows(rows, framed, chance, is_late),
                long_rows(rows, long, chance, is_late),
            ]
        )
        made = without(made if is_late else made.drop(columns="plain"), self.held_out)
        return pd.concat([rows, made], ignore_index=True)


class Stage(NamedTuple):
    draw: Callable[[Material, int], pd.DataFrame]
    shares: tuple[float, float]  # of the learning rates, at its start and its end

    def rows(self, material: Material, seed: int) -> pd.DataFrame:
        rows = self.draw(material, seed).sample(frac=1, random_state=seed)
        return rows.assign(**{name: None for name in ("vector", "plain") if name not in rows})


EARLY_STAGES = {
    "labelled": Stage(Material.labelled, (1, 1)),
    "languages": Stage(Material.languages, (1, 1)),
    "everything": Stage(Material.everything, (1, 0.15)),
    "finishing": Stage(Material.finishing, (0.2, 0)),
}
LATE_STAGES = {
    "widening": Stage(Material.widening, (0.6, 0.6)),
    "steadying": Stage(Material.steadying, (0.6, 0)),
}
