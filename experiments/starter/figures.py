"""A starter's test figures, as users get it: from the package's files, and through `load()`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import modeling_mil
from modeling_mil.evaluation.checks import check_behaviour, check_mentions
from modeling_mil.evaluation.metrics import macro_f1
from modeling_mil.inference.scorer import Scorer
from modeling_mil.model.precision import device_name
from modeling_mil.model.prediction import Highlight

from ..platforms import platform_samples, tribunal
from .languages import MEASURES, measuring_rows
from .unlabelled import ORDINARY

CATEGORY_TESTS = {
    "insult": ["Toxic Spans", "Jigsaw"],
    "threat": ["Toxic Spans", "EDOS"],
    "hate": ["DynaHate", "Toxic Spans"],
    "profanity": ["Toxic Spans", "Jigsaw"],
    "sexual": ["SBIC", "ConvAbuse"],
    "severe": ["EDOS", "Hatemoji"],
}
HARMLESS_FRAMES = [
    "{} in line 42",
    "quick one before the stand-up: {}",
    "{} and the kettle has boiled",
    "Dear support team, {}. Yours faithfully",
    "{}, see the spreadsheet for details",
    "lovely weather for a picnic. {}",
]
PERSPECTIVES_CUTS = (0.8, 0.9)
ABUSE = 0.03  # of real traffic
ROWS_OF_A_CLASS = 700
ORDINARY_ROWS = 2000


def measure(name: str, test: pd.DataFrame, chat_lines: Path | None) -> dict[str, Any]:
    """Score every test set with the starter of that name."""
    scorer = modeling_mil.load(name)
    sets = dict(list(test.groupby("source")))
    general = {name: sets[name].assign(label=sets[name].offensive) for name in ("OLID", "ToxiChat")}
    marked = scorer.score(sets["Toxic Spans"].text, highlights=True)
    tweets = sets["OLID"].text[:300]
    exact = modeling_mil.load(name, precision="fp32")
    gaps = (_scores(scorer, tweets).score - _scores(exact, tweets).score).abs()
    return {
        "computes": scorer.computes,
        "hardware": device_name(torch.device("cpu")),
        "platforms": {name: _flagged_shares(scorer, rows) for name, rows in platform_samples().items()},
        "languages": {name: _language(scorer, name) for name in MEASURES},
        "game_chat": _game_chat(scorer),
        "chat_lines": chat_lines and _flagged_shares(scorer, pd.read_csv(chat_lines)),
        "ordinary": {
            name: _flagged_share(scorer, sets[name].text.sample(frac=1, random_state=0)[:ORDINARY_ROWS])
            for name in ORDINARY
        },
        "tatoeba": {
            language: {"rows": len(rows), "flagged": _flagged_share(scorer, rows.text)}
            for language, rows in sets["Tatoeba"].groupby("language")
        },
        "flags": {name: _at_thresholds(scorer, rows) for name, rows in general.items()},
        "categories": _categories(scorer, sets),
        "highlights_f1": span_f1([message["highlights"] for message in marked], sets["Toxic Spans"].spans),
        "behaviour": check_behaviour(scorer.score),
        "mentions": check_mentions(lambda texts: scorer.score_batch(texts)["flagged"].tolist()),
        "int8_drift": {"mean": float(gaps.mean()), "largest": float(gaps.max())},
    }


def auc(labels: Any, scores: Any) -> float:
    """Over the rows that have a label. Half of the raters make it offensive."""
    labels = np.asarray(labels, float)
    scores = np.asarray(scores)
    known = ~np.isnan(labels)
    return float(roc_auc_score(labels[known] >= 0.5, scores[known]))


def span_f1(found: Iterable[list[Highlight]], marked: Iterable[Sequence[int]]) -> float:
    """The mean F1 of characters, as in SemEval 2021's task 5.

    Nothing found and nothing marked counts as 1.
    """
    ours = (
        {place for highlight in highlights for place in range(highlight["start"], highlight["end"])}
        for highlights in found
    )
    pairs = zip(ours, map(set, marked), strict=True)
    return float(np.mean([2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in pairs]))


def _scores(scorer: Scorer, texts: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame(scorer.score_batch(texts))


def _flagged_share(scorer: Scorer, texts: Iterable[str]) -> float:
    return float(_scores(scorer, texts).flagged.mean())


def _flagged_shares(scorer: Scorer, rows: pd.DataFrame) -> dict[str, Any]:
    """The recall, the share of clear rows that is flagged, and the AUC."""
    scores = _scores(scorer, rows.text)
    shares = scores.flagged.groupby(rows.label.to_numpy()).mean()
    return {
        "rows": len(rows),
        "offensive": int(rows.label.sum()),
        "auc": auc(rows.label, scores.score),
        "recall": shares[1],
        "false_flags": shares[0],
    }


def _language(scorer: Scorer, name: str) -> dict[str, Any]:
    rows = measuring_rows(name).sample(frac=1, random_state=0)
    return _flagged_shares(scorer, rows.groupby("label").head(ROWS_OF_A_CLASS))


def _game_chat(scorer: Scorer) -> dict[str, Any]:
    """All of the Tribunal's lines."""
    rows = tribunal()
    figures = _flagged_shares(scorer, rows)
    found = ABUSE * figures["recall"]
    abuse = rows.text[rows.label == 1].drop_duplicates()
    caught = abuse[scorer.score_batch(abuse)["flagged"]]
    framed = [HARMLESS_FRAMES[place % len(HARMLESS_FRAMES)].format(text) for place, text in enumerate(caught)]
    return figures | {
        "precision": found / (found + (1 - ABUSE) * figures["false_flags"]),
        "kept_in_frames": _flagged_share(scorer, framed),
    }


def _categories(scorer: Scorer, sets: dict[Any, pd.DataFrame]) -> dict[str, dict[str, Any]]:
    figures = {}
    for name in dict.fromkeys(name for names in CATEGORY_TESTS.values() for name in names):
        categories = [category for category, names in CATEGORY_TESTS.items() if name in names]
        rows = sets[name].dropna(subset=categories, how="all")
        scores = _scores(scorer, rows.text)
        for category in categories:
            figures[f"{category}, {name}"] = {
                "rows": int(rows[category].count()),
                "offensive": int((rows[category] >= 0.5).sum()),
                "auc": auc(rows[category], scores[category]),
            }
    return figures


def _at_thresholds(scorer: Scorer, rows: pd.DataFrame) -> dict[str, dict[str, float]]:
    truth = rows.label.to_numpy(int)
    scores = scorer.score_batch(rows.text)["score"]
    return {
        str(threshold): {
            "f1": macro_f1(truth, scores >= threshold),
            "precision": float(precision_score(truth, scores >= threshold, zero_division=0)),
            "recall": float(recall_score(truth, scores >= threshold)),
        }
        for threshold in (scorer.settings.instance_threshold, *PERSPECTIVES_CUTS)
    }
