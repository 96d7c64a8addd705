"""Scales, thresholds and the highlights' margin, from validation rows."""

import tempfile
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

import modeling_mil
from modeling_mil.evaluation.thresholds import best_threshold
from modeling_mil.model.highlights import find_highlights
from modeling_mil.model.settings import SEVERE

from .corpus import Corpus
from .figures import ABUSE, auc, span_f1
from .languages import LANGUAGE_SOURCES
from .sources import CATEGORIES, LABELS
from .training import Classifier
from .unlabelled import ORDINARY
from .written_rows import written_rows

# Their people judged offence of any kind, and judged every row.
GENERAL = ["OLID", "ToxiChat", "Jigsaw", "Civil Comments", "ConvAbuse", "SBIC", "GameTox", *LANGUAGE_SOURCES]
EVERYDAY = [*ORDINARY, "Tatoeba"]
# Half of their rows are hate, which would make a category seem far commoner than it is.
HALF_HATE = ["DynaHate", "Measuring Hate Speech", "Hatemoji", "GAHD"]
ROWS_PER_SET = 300
EVERYDAY_ROWS_PER_SET = 1000
LONGEST = 400  # characters
RARELY = 0.0005  # the share of harmless rows that may be `severe`
GRAVE_KEPT = 0.99
MARGINS = np.arange(0.5, 5, 0.25)
OUT_OF_THE_WAY = -100.0  # a shift of `severe`, so that its floor hides none of the overall logits


class Scale(NamedTuple):
    """The slope and the shift that calibrate a logit, and the threshold on the score that results."""

    slope: float
    shift: float
    threshold: float


def _no_scales() -> dict[str, Scale]:
    return dict.fromkeys(LABELS, Scale(1, 0, 0.5)) | {SEVERE: Scale(1, OUT_OF_THE_WAY, 0.5)}


@dataclass
class Calibration:
    """By default, one that leaves the logits as they were trained."""

    scales: dict[str, Scale] = field(default_factory=_no_scales)
    grave_logits: dict[str, float] = field(default_factory=dict)
    highlight_margin: float = 2.0
    figures: dict[str, Any] = field(default_factory=dict)


def validation_logits(uncalibrated: Any, corpus: Corpus) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Choose some rows of each validation set, and score them as users would: in int8, through `load()`."""
    rows = pd.concat([corpus.validation, written_rows(12).query("split == 'validation'")])
    rows = rows[rows.text.str.strip().str.len().between(1, LONGEST)].sample(frac=1, random_state=0)
    rows = rows[~rows.duplicated(["source", "text"])]
    allowance = np.where(rows.source.isin([*EVERYDAY, "GameTox"]), EVERYDAY_ROWS_PER_SET, ROWS_PER_SET)
    # Every threat counts, since the guard for grave abuse rests on them.
    rows = rows[(rows.groupby("source").cumcount() < allowance) | (rows.severe >= 0.5)].reset_index(drop=True)
    with tempfile.TemporaryDirectory() as folder:
        uncalibrated.save_pretrained(folder)
        scores = pd.DataFrame(modeling_mil.load(folder).score_batch(rows.text))
    logits = logit(scores.rename(columns={"score": "offensive"})[LABELS])
    logits[SEVERE] -= OUT_OF_THE_WAY
    return rows, logits


def calibrate(
    model: Classifier, rows: pd.DataFrame, logits: pd.DataFrame, threshold: float | None = None
) -> Calibration:
    """Fit every scale to the validation logits. With `threshold`, that one is taken and not chosen."""
    overall = overall_scale(rows, logits.offensive)
    overall = overall._replace(threshold=threshold or overall.threshold)
    scales = {name: category_scale(rows, logits[name], name) for name in CATEGORIES if name != SEVERE}
    scales |= {"offensive": overall, SEVERE: severe_scale(rows, logits[SEVERE], overall.threshold)}
    margin, f1 = _best_margin(model, rows[rows.source == "Toxic Spans"], overall)
    figures = {"highlights_f1": f1, "auc": _aucs(rows, logits)}
    return Calibration(scales, grave_logits(rows, logits, scales), margin, figures)


def overall_scale(rows: pd.DataFrame, logits: pd.Series) -> Scale:
    """A score is a chance where half of all messages are offensive. The threshold has the best F1 at 3%."""
    labels, shares = _traffic(rows)
    slope, shift = _platt(logits, labels, shares)
    weights = shares * np.where(labels, ABUSE, 1 - ABUSE)
    precision, recall, cuts = precision_recall_curve(labels, logits, sample_weight=weights)
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    # The curve is flat at its top, so the middle of that is steadier than its highest point.
    cut = np.median(cuts[f1 >= 0.97 * f1.max()])
    return Scale(slope, shift, round(float(expit(slope * cut + shift)), 3))


def category_scale(rows: pd.DataFrame, logits: pd.Series, name: str) -> Scale:
    """Its score is a chance where half are of that category, and its threshold has the best macro F1."""
    chosen = ~rows.source.isin(HALF_HATE) & rows[name].notna()
    labels = (rows[name][chosen] >= 0.5).to_numpy(int)
    slope, shift = _platt(logits[chosen], labels, 1 / np.bincount(labels)[labels])
    return Scale(
        slope, shift, round(best_threshold(expit(slope * logits[chosen].to_numpy() + shift), labels), 3)
    )


def severe_scale(rows: pd.DataFrame, logits: pd.Series, threshold: float) -> Scale:
    """It is shifted to share the overall threshold, so that it flags a message just when it is reached."""
    is_harmless = rows.source.isin(EVERYDAY) | (rows.source.isin(GENERAL) & (rows.offensive == 0))
    return Scale(1.0, float(logit(threshold) - max(logits[is_harmless].quantile(1 - RARELY), -1)), threshold)


def grave_logits(rows: pd.DataFrame, logits: pd.DataFrame, scales: dict[str, Scale]) -> dict[str, float]:
    """Attacks on groups and `severe` are guarded from their thresholds, and `threat` from far below its own.

    Real threats are vaguer than written ones, so only they set that guard.
    """
    scaled = pd.DataFrame({name: scale.slope * logits[name] + scale.shift for name, scale in scales.items()})
    cuts = {name: float(logit(scale.threshold)) for name, scale in scales.items()}
    is_flagged = scaled[["offensive", "severe"]].max(axis=1) >= cuts["offensive"]
    is_real = (rows.severe >= 0.5) & rows.source.isin(["EDOS", "Jigsaw"])
    threat = scaled.threat[is_flagged & is_real].quantile(1 - GRAVE_KEPT)
    guards = {"hate": cuts["hate"], "severe": cuts["severe"], "threat": min(float(threat), cuts["threat"])}
    return {name: float(np.floor(100 * value) / 100) for name, value in guards.items()}


def _traffic(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and weights under which each class sums to 1.

    Half of the clear side is rows that people found clear. The other half is everyday traffic, taken as
    clear.
    """
    is_general = rows.source.isin(GENERAL)
    is_ordinary = rows.source.isin(EVERYDAY)
    abuse = is_general & (rows.offensive > 0.6)
    clear = is_general & (rows.offensive < 0.2)
    shares = abuse / abuse.sum() + clear / clear.sum() / 2 + is_ordinary / is_ordinary.sum() / 2
    return abuse.to_numpy(int), shares.to_numpy()


def _platt(logits: pd.Series, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    fit = LogisticRegression(C=1e4).fit(logits.to_numpy()[:, None], labels, weights * len(labels))
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


@torch.no_grad()
def _best_margin(model: Classifier, rows: pd.DataFrame, scale: Scale) -> tuple[float, float]:
    """Give the margin whose highlights best match the spans that people marked, and its F1."""
    rows = model.tokenized(rows)
    token_logits = scale.slope * model(list(rows.tokens))[1][:, 0].cpu() + scale.shift
    of_texts = [of_text.numpy() for of_text in token_logits.split([len(tokens) for tokens in rows.tokens])]
    cut = logit(scale.threshold)

    def f1(margin: float) -> float:
        found = [
            find_highlights(text, tokens, range(len(tokens)), logits, margin, logits.mean() >= cut)
            for text, tokens, logits in zip(rows.text, rows.tokens, of_texts, strict=True)
        ]
        return span_f1(found, rows.spans)

    best = max(MARGINS, key=f1)
    return float(best), f1(best)


def _aucs(rows: pd.DataFrame, logits: pd.DataFrame) -> dict[str, float]:
    return {
        str(source): round(auc(of_source.offensive, logits.offensive[of_source.index]), 3)
        for source, of_source in rows.groupby("source")
        if 10 <= (of_source.offensive >= 0.5).sum() <= of_source.offensive.count() - 10
    }
