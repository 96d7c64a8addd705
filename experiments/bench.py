"""The frozen starter's reading of three platforms that it never saw. Every fit takes its rows from there."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory

import modeling_mil
from datasets_scripts.olid_tweets import read_olid
from modeling_mil.adaptation.learning import Learned, learn
from modeling_mil.adaptation.material import Material
from modeling_mil.adaptation.readings import Readings
from modeling_mil.evaluation.against_starter import must_flag_lines
from modeling_mil.model.correction import Array
from modeling_mil.scoring.scorer import Scorer

from .platforms import PLATFORMS
from .reports import split

SEEDS, GAME = (0, 1, 2), "game chat"
LONGEST = 500  # characters; the few longer posts would take most of the time
NAMES = (GAME, "Reddit", "GitHub")


class Bench:
    def __init__(self, result: Path, more_texts: Iterable[str] = ()) -> None:
        self.scorer, self.result, self.results = modeling_mil.load(), result, dict[str, Any]()
        self.splits = {name: split(_shortened(PLATFORMS[name]())) for name in NAMES}
        self.kept = {
            "OLID": [tweet.text for tweet in read_olid(None, seed=0)["test"] if tweet.label],
            "must-flag": must_flag_lines(),
        }
        texts = chain(*(rows.text for both in self.splits.values() for rows in both), *self.kept.values())
        shared, read = (
            list(dict.fromkeys(texts)),
            Memory("runs/readings", verbose=0).cache(_read, ignore=["scorer"]),
        )
        own = sorted(set(more_texts) - set(shared))
        self.places = {text: place for place, text in enumerate([*shared, *own])}
        self.all = _joined(
            [read(self.scorer, self.scorer.fingerprint, part) for part in (shared, own) if part]
        )
        self.cut = self.all.cut

    def readings(self, texts: Iterable[str]) -> Readings:
        return self.all.only([self.places[text] for text in texts])

    def learned(self, material: Material) -> Learned:
        return learn(material, self.readings(material.texts), {})

    def logits(self, texts: Iterable[str], learned: Learned | None = None) -> Array:
        """On the starter's scale of flags, wherever the new threshold lies."""
        own = self.readings(texts)
        return (
            own.corrected(*learned.corrections, moved=learned.moved) - learned.moved
            if learned
            else own.logits
        )

    def record(self, name: str, runs: Sequence[dict[str, Any]]) -> None:
        self.results[name] = runs
        content = {"model": self.scorer.fingerprint, "cells": self.results}
        self.result.write_text(json.dumps(content, indent=1, default=float) + "\n", encoding="utf-8")
        print(name, pd.DataFrame(runs).mean(numeric_only=True).round(3).to_dict(), flush=True)


def _shortened(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(text=rows.text.str[:LONGEST])


def _read(scorer: Scorer, fingerprint: str, texts: list[str]) -> Readings:
    assert scorer.linear
    return Readings.of(scorer.linear, texts)


def _joined(parts: list[Readings]) -> Readings:
    names = ("logits", "uncorrected", "categories", "vectors")
    tables: dict[str, Any] = {name: np.concatenate([getattr(own, name) for own in parts]) for name in names}
    return replace(parts[0], windows=[window for own in parts for window in own.windows], **tables)
