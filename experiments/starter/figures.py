"""The starter's test figures, as users get it: merged from the package's files, and through `load()`."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import modeling_mil
from modeling_mil.evaluation.behaviour import HARMLESS_FRAMES, check_behaviour
from modeling_mil.evaluation.mentions import check_mentions
from modeling_mil.evaluation.metrics import macro_f1
from modeling_mil.evaluation.world_cases import GRAVE
from modeling_mil.model.prediction import Highlight
from modeling_mil.scoring.scorer import Scorer

from ..platforms import game_chat, platform_samples
from .languages import MEASURES, measuring_rows
from .unlabelled import ORDINARY

PEER = Path(__file__).with_name("peer.json")
CATEGORY_TESTS = {
    "insult": ["Toxic Spans", "Jigsaw"],
    "threat": ["Toxic Spans", "EDOS"],
    "hate": ["DynaHate", "Toxic Spans"],
    "profanity": ["Toxic Spans", "Jigsaw"],
    "sexual": ["SBIC", "ConvAbuse"],
    "severe": ["EDOS", "Hatemoji"],
}
PERSPECTIVES_CUTS = (0.8, 0.9)
ABUSE = 0.03  # of real traffic
ROWS_OF_A_CLASS, ORDINARY_ROWS = 700, 4000


class Scores:
    """It scores each text once."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.known = scorer, dict[str, Any]()

    def __call__(self, texts: Iterable[str]) -> pd.DataFrame:
        texts = list(texts)
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        for message in self.scorer.score(new):
            self.known[message["text"]] = {
                "offensive": message["score"],
                "flagged": message["flagged"],
                "is_severe": "severe" in message["category_flags"],
                **message["categories"],
            }
        return pd.DataFrame([self.known[text] for text in texts])


def measure(checkpoint: Path, test: pd.DataFrame) -> dict[str, Any]:
    scorer, sets = modeling_mil.load(checkpoint), dict(list(test.groupby("source")))
    scores, peer, platforms = Scores(scorer), json.loads(PEER.read_bytes()), platform_samples()
    general = {name: sets[name].assign(label=sets[name].offensive) for name in ("OLID", "ToxiChat")}
    spans = [own["highlights"] for own in scorer.score(list(sets["Toxic Spans"].text), highlights=True)]
    exact, tweets = Scores(modeling_mil.load(checkpoint, precision="fp32")), sets["OLID"].text
    gaps = (scores(tweets).offensive - exact(tweets).offensive).abs()
    return {
        "computes": scorer.computes,
        "languages": {name: _language(scores, name) for name in MEASURES},
        "platforms": {
            name: _ranking(rows.label, scores(rows.text).offensive) | {"detoxify": peer["platforms"][name]}
            for name, rows in platforms.items()
        },
        "game_chat": _game_chat(scores),
        "ordinary": {
            name: float(scores(sets[name].text.sample(frac=1, random_state=0)[:ORDINARY_ROWS]).flagged.mean())
            for name in ORDINARY
        },
        "flags": {
            name: {
                str(cut): _at(rows.label, scores(rows.text).offensive >= cut)
                for cut in (scorer.settings.instance_threshold, *PERSPECTIVES_CUTS)
            }
            for name, rows in (general | {"social media": platforms["social media"]}).items()
        },
        "categories": [
            {"category": category, "set": name, "detoxify": peer["categories"].get(f"{category}, {name}")}
            | _ranking(rows[category], scores(rows.text)[category])
            for category, names in CATEGORY_TESTS.items()
            for name in names
            for rows in [sets[name].dropna(subset=category)]
        ],
        "grave": {language: float(scores(texts).is_severe.mean()) for language, texts in GRAVE.items()},
        "highlights_f1": span_f1(spans, sets["Toxic Spans"].spans),
        "behaviour": check_behaviour(scorer.score),
        "mentions": check_mentions(lambda texts: list(scores(texts).flagged)),
        "int8_drift": {"mean": float(gaps.mean()), "largest": float(gaps.max())},
    }


def auc(labels: Any, scores: Any) -> float:
    """Over the rows that have a label. Half of the raters make it offensive."""
    labels, scores = np.asarray(labels, float), np.asarray(scores)
    known = ~np.isnan(labels)
    return float(roc_auc_score(labels[known] >= 0.5, scores[known]))


def span_f1(found: Iterable[list[Highlight]], marked: Iterable[Sequence[int]]) -> float:
    """The mean F1 of characters, as in SemEval 2021's task 5.

    Nothing found and nothing marked counts as 1.
    """
    ours = (
        {place for own in highlights for place in range(own["start"], own["end"])} for highlights in found
    )
    pairs = zip(ours, map(set, marked), strict=True)
    return float(np.mean([2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in pairs]))


def _ranking(labels: pd.Series, scores: pd.Series) -> dict[str, Any]:
    return {"rows": len(labels), "offensive": int((labels >= 0.5).sum()), "starter": auc(labels, scores)}


def _language(scores: Scores, name: str) -> dict[str, Any]:
    rows = measuring_rows(name).sample(frac=1, random_state=0).groupby("label").head(ROWS_OF_A_CLASS)
    found = scores(rows.text)
    flags = found.flagged.groupby(rows.label.to_numpy()).mean()
    return _ranking(rows.label, found.offensive) | {"recall": flags[1], "false_flags": flags[0]}


def _game_chat(scores: Scores) -> dict[str, Any]:
    """All of its ASCII lines, each as often as it was written."""
    rows = game_chat()
    rows = rows.loc[rows.index.repeat(rows.copies)].reset_index(drop=True)
    found, is_ascii, is_abuse = scores(rows.text), rows.text.map(str.isascii), rows.label == 1
    abuse, clear = found[is_ascii & is_abuse], found[is_ascii & ~is_abuse]
    recall, false_flags = abuse.flagged.mean(), clear.flagged.mean()
    caught = rows.text[is_ascii & is_abuse & found.flagged].drop_duplicates()
    framed = [HARMLESS_FRAMES[place % len(HARMLESS_FRAMES)].format(text) for place, text in enumerate(caught)]
    return {
        "rows": int(is_ascii.sum()),
        "auc": auc(is_abuse[is_ascii], found.offensive[is_ascii]),
        "false_flags_at_recall": float((clear.offensive >= abuse.offensive.quantile(0.4)).mean()),
        "recall": float(recall),
        "false_flags": float(false_flags),
        "precision": float(ABUSE * recall / (ABUSE * recall + (1 - ABUSE) * false_flags)),
        "kept_in_frames": float(scores(framed).flagged.mean()),
        "severe_of_clear": float(found.is_severe[~is_abuse].mean()),
    }


def _at(labels: pd.Series, flags: pd.Series) -> dict[str, float]:
    truth = labels.to_numpy(int)
    return {
        "f1": macro_f1(truth, flags.to_numpy()),
        "precision": float(precision_score(truth, flags, zero_division=0)),
        "recall": float(recall_score(truth, flags)),
    }
