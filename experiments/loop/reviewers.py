"""Simulated reviewers on platforms that are thinned to 3% abuse. The sets' own labels stand in for theirs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from modeling_mil.adaptation.dataset import Dataset
from modeling_mil.adaptation.learning import Learned
from modeling_mil.audit.drawing import draw
from modeling_mil.errors import InputError
from modeling_mil.evaluation.checks import everyday_lines
from modeling_mil.model.correction import Array
from modeling_mil.records import Bag

from .bench import Bench

ABUSE = 0.03
LABELS = 600
ROUNDS = 3
Labeller = Callable[[pd.DataFrame], Array]
LABELLERS: dict[str, Labeller] = {
    "true": lambda rows: rows.label.to_numpy(),
    "all dismissed": lambda rows: np.zeros(len(rows)),
    "swapped": lambda rows: 1 - rows.label.to_numpy(),
    "shuffled": lambda rows: np.random.default_rng(0).permutation(rows.label),
    "everyday talk marked": lambda rows: np.maximum(
        rows.label.to_numpy(), rows.text.str.casefold().isin([line.casefold() for line in everyday_lines()])
    ),
}


def thinned(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Shuffle the rows, and leave out the abuse that is over 3%."""
    rows = rows.sample(frac=1, random_state=seed)
    most = (rows.label == 0).sum() * ABUSE / (1 - ABUSE)
    return rows[(rows.label == 0) | (rows.label.cumsum() <= most)].reset_index(drop=True)


def sampled(logits: Array, cut: float, size: int, seed: int) -> tuple[Array, Array]:
    """Give the places and the weights that `mil sample` would draw."""
    threshold = float(expit(cut))
    messages = [{"score": score, "flagged": score >= threshold} for score in expit(logits).tolist()]
    bags: Any = [{"instances": messages, "model_policy": {"threshold": threshold}}]
    found = draw(bags, size, seed, lambda bag: partial(dict, bag))
    return np.array([drawn.order[1] for drawn in found]), np.array([drawn.weight for drawn in found])


def taught(
    bench: Bench,
    platform: str,
    seed: int,
    by_chance: bool = True,
    labeller: str = "true",
    labels: int = LABELS,
    rounds: int = ROUNDS,
) -> tuple[Dataset, Learned | None]:
    """Each round asks about new traffic by the latest model, and then adapts the base model on all labels.

    Gives no model where the labels were refused.
    """
    traffic = thinned(bench.splits[platform][0], seed)
    decisions = []
    context: list[Bag] = []  # a queue also holds the messages around its flags
    learned = None
    for week in range(rounds):
        rows = traffic[week::rounds]
        logits = bench.logits(rows.text, learned)
        size = labels // rounds
        places, weights = (
            sampled(logits, bench.cut, size, seed) if by_chance else (np.argsort(-logits)[:size], None)
        )
        asked = rows.iloc[places]
        for number, (text, label) in enumerate(zip(asked.text, LABELLERS[labeller](asked), strict=True)):
            entry: Any = {"bag_id": f"{week}-{number}", "instance_key": "", "text": text, "label": int(label)}
            decisions.append([entry if weights is None else entry | {"weight": weights[number]}])
        for place in () if by_chance else places:
            context.append(
                {"id": f"{week} near {place}", "texts": list(rows.text[max(place - 2, 0) : place + 3])}
            )
        dataset = replace(Dataset.of(context, {}, decisions), has_export=False)
        try:
            learned = bench.learned(dataset)
        except InputError:
            return dataset, None
    return dataset, learned


def on_new_traffic(bench: Bench, platform: str, learned: Learned | None) -> dict[str, float]:
    """Measure the base model and the new one on the held-out threads, weighted to 3% abuse."""
    rows = bench.splits[platform][1]
    is_abuse = rows.label.to_numpy() == 1
    figures: dict[str, float] = {}
    for side, model in (("before", None), ("after", learned)):
        logits = bench.logits(rows.text, model)
        recall = np.mean(logits[is_abuse] >= bench.cut)
        flagged = ABUSE * recall + (1 - ABUSE) * np.mean(logits[~is_abuse] >= bench.cut)
        figures |= {
            f"AUC {side}": roc_auc_score(is_abuse, logits),
            f"false flags at half {side}": np.mean(logits[~is_abuse] >= np.median(logits[is_abuse])),
            f"recall {side}": recall,
            f"precision {side}": ABUSE * recall / flagged if flagged else 0,
            f"F1 {side}": 2 * ABUSE * recall / (flagged + ABUSE),
        }
    return figures
