"""A frozen model's embeddings of platforms that it never saw. Every fit takes its rows from there."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Memory

import modeling_mil
from modeling_mil.adaptation.card import Checks, ReportCard, report_card
from modeling_mil.adaptation.dataset import Dataset
from modeling_mil.adaptation.embeddings import Embedded
from modeling_mil.adaptation.learning import Learned, learn
from modeling_mil.adaptation.safety import WrittenLines, with_guards
from modeling_mil.inference.scorer import Scorer
from modeling_mil.model.correction import Array

from ..platforms import PLATFORMS
from .reports import split

SEEDS = (0, 1, 2)
GAME = "game chat"
NAMES = (GAME, "Reddit", "GitHub")
LONGEST = 500  # characters; the few longer posts would take most of the time


class Bench:
    """With `validation`, the held-out third is left alone, and a third of the rest takes its place."""

    def __init__(
        self, model: str = "starter", names: Sequence[str] = NAMES, validation: bool = False
    ) -> None:
        self.scorer = modeling_mil.load(model)
        self.written = WrittenLines.of(self.scorer)
        self.base = with_guards(self.scorer, self.written)
        self.checks = Checks(self.scorer)
        self.cut = self.checks.cut
        self.places: dict[str, int] = {}
        self.all = Embedded.of(self.scorer, [])
        self.splits = {}
        for name in names:
            rows = PLATFORMS[name]()
            train, test = split(rows.assign(text=rows.text.str[:LONGEST]))
            self.read(chain(train.text, test.text))
            self.splits[name] = split(train, "validation") if validation else (train, test)

    def read(self, texts: Iterable[str]) -> None:
        """Embed more texts, or take them from an earlier run of the same model."""
        texts = list(dict.fromkeys(texts))
        cached = Memory("runs/embeddings", verbose=0).cache(_embedded, ignore=["scorer"])
        self.places = {text: len(self.all) + place for place, text in enumerate(texts)} | self.places
        self.all += cached(self.scorer, self.scorer.fingerprint, texts)

    def embedded(self, texts: Iterable[str]) -> Embedded:
        """Give the embeddings of texts that were read before."""
        return self.all.only([self.places[text] for text in texts])

    def learned(self, dataset: Dataset) -> Learned:
        """Fit as `mil adapt` would."""
        return learn(dataset, self.embedded(dataset.texts), self.written, self.base)

    def card(self, dataset: Dataset, learned: Learned) -> ReportCard:
        """Give the report card that `mil adapt` would print."""
        return report_card("the base model", dataset, self.embedded(dataset.texts), learned, self.checks)

    def logits(self, texts: Iterable[str], learned: Learned | None = None) -> Array:
        """Give the texts' overall logits, by the adapted model or else by the base model."""
        return self.embedded(texts).logits(learned.head if learned else self.base)[:, 0]


class Results:
    """A result file, which is written as each cell arrives.

    Cells that are there already are not run again.
    """

    def __init__(self, path: Path, model: str) -> None:
        self.path = path
        self.model = model
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        self.cells: dict[str, Any] = stored["cells"] if stored.get("model") == model else {}

    def record(self, name: str, runs: Iterable[dict[str, Any]]) -> None:
        """Run a cell and save it, unless the file has it already."""
        if name in self.cells:
            return
        self.cells[name] = list(runs)
        content = {"model": self.model, "cells": self.cells}
        self.path.write_text(json.dumps(content, indent=1, default=float) + "\n", encoding="utf-8")
        print(name, pd.DataFrame(self.cells[name]).mean(numeric_only=True).round(3).to_dict(), flush=True)


def _embedded(scorer: Scorer, fingerprint: str, texts: list[str]) -> Embedded:
    return Embedded.of(scorer, texts)
