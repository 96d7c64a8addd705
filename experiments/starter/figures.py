"""The starter's test figures, as users get it: merged from the package's files, and through `load()`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import modeling_mil
from modeling_mil.evaluation.behaviour import check_behaviour
from modeling_mil.evaluation.mentions import check_mentions
from modeling_mil.evaluation.metrics import macro_f1
from modeling_mil.model.prediction import Highlight, TextScores
from modeling_mil.scoring.scorer import Scorer

from ..detoxify import detoxify_scores
from ..platforms import platform_samples

THEIR_NAMES = {"insult": "insult", "threat": "threat", "hate": "identity_hate", "profanity": "obscene"}
# Each category's test sets, and whether Detoxify can be set beside it. It trained on Jigsaw's comments.
CATEGORY_TESTS = {
    "insult": {"Toxic Spans": True, "Jigsaw": False},
    "threat": {"Toxic Spans": True, "EDOS": True},
    "hate": {"DynaHate": True, "Toxic Spans": True},
    "profanity": {"Toxic Spans": True, "Jigsaw": False},
    "sexual": {"SBIC": False, "ConvAbuse": False},
}
HIGH_THRESHOLDS = (0.7, 0.8, 0.9)


def measure(checkpoint: Path, test: pd.DataFrame, work_dir: Path) -> dict[str, Any]:
    scorer, sets = modeling_mil.load(checkpoint), dict(list(test.groupby("source")))
    platforms = {
        name: rows.assign(score=_scores(scorer, rows).offensive) for name, rows in platform_samples().items()
    }
    general = {
        name: sets[name].assign(label=sets[name].offensive, score=_scores(scorer, sets[name]).offensive)
        for name in ("OLID", "ToxiChat")
    }
    spans = [
        message["highlights"] for message in scorer.score(list(sets["Toxic Spans"].text), highlights=True)
    ]
    threshold = scorer.settings.instance_threshold
    return {
        "computes": scorer.computes,
        "platforms": {
            name: {
                "rows": len(rows),
                "offensive": int(rows.label.sum()),
                "starter": auc(rows.label, rows.score),
                "detoxify": auc(rows.label, detoxify_scores(list(rows.text), work_dir).toxic),
            }
            for name, rows in platforms.items()
        },
        "flags": {
            name: {str(cut): _at(rows, cut) for cut in (threshold, *HIGH_THRESHOLDS)}
            for name, rows in (general | {"social media": platforms["social media"]}).items()
        },
        "categories": [
            _category(scorer, category, name, sets[name], work_dir if has_peer else None)
            for category, tests in CATEGORY_TESTS.items()
            for name, has_peer in tests.items()
        ],
        "highlights_f1": span_f1(spans, sets["Toxic Spans"].spans),
        "behaviour": check_behaviour(scorer.score, scorer.settings.category_thresholds),
        "mentions": check_mentions(lambda texts: [message["flagged"] for message in scorer.score(texts)]),
        "int8_drift": _drift(scorer, modeling_mil.load(checkpoint, precision="fp32"), sets["OLID"]),
    }


def scores_table(scores: Iterable[TextScores]) -> pd.DataFrame:
    return pd.DataFrame([{"offensive": own.score, **(own.categories or {})} for own in scores])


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


def _scores(scorer: Scorer, rows: pd.DataFrame) -> pd.DataFrame:
    messages = scorer.score(list(rows.text))
    return scores_table(TextScores(own["score"], own["categories"]) for own in messages).set_axis(rows.index)


def _at(rows: pd.DataFrame, threshold: float) -> dict[str, float]:
    labels, flags = rows.label.to_numpy(int), (rows.score >= threshold).to_numpy()
    return {
        "f1": macro_f1(labels, flags),
        "precision": float(precision_score(labels, flags, zero_division=0)),
        "recall": float(recall_score(labels, flags)),
    }


def _category(
    scorer: Scorer, category: str, name: str, rows: pd.DataFrame, peer_dir: Path | None
) -> dict[str, Any]:
    rows = rows[rows[category].notna()]
    theirs = peer_dir and auc(
        rows[category], detoxify_scores(list(rows.text), peer_dir)[THEIR_NAMES[category]]
    )
    ours = auc(rows[category], _scores(scorer, rows)[category])
    counts = {"rows": len(rows), "positive": int((rows[category] >= 0.5).sum())}
    return {"category": category, "set": name, **counts, "starter": ours, "detoxify": theirs}


def _drift(scorer: Scorer, exact: Scorer, rows: pd.DataFrame) -> dict[str, float]:
    gaps = (_scores(scorer, rows).offensive - _scores(exact, rows).offensive).abs()
    return {"mean": float(gaps.mean()), "largest": float(gaps.max())}
