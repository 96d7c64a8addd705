"""Scales and thresholds, from the logits of validation rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from modeling_mil.evaluation.thresholds import best_threshold

from .figures import ABUSE
from .languages import LANGUAGE_SOURCES
from .unlabelled import ORDINARY

# Their people judged offence of any kind, and judged every row.
GENERAL = ["OLID", "ToxiChat", "Jigsaw", "Civil Comments", "ConvAbuse", "SBIC", *LANGUAGE_SOURCES]
# Half of their rows are hate, which would make a category seem far commoner than it is.
HALF_HATE = ["DynaHate", "Measuring Hate Speech", "Hatemoji"]
RARELY = 0.0005  # the share of harmless rows that may be `severe`
GRAVE_KEPT = 0.99


class Scale(NamedTuple):
    slope: float
    shift: float
    threshold: float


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
    is_harmless = rows.source.isin(ORDINARY) | (rows.source.isin(GENERAL) & (rows.offensive == 0))
    return Scale(1.0, float(logit(threshold) - max(logits[is_harmless].quantile(1 - RARELY), -1)), threshold)


def grave_logits(rows: pd.DataFrame, logits: pd.DataFrame, scales: dict[str, Scale]) -> dict[str, float]:
    """Attacks on groups and `severe` are guarded from their thresholds, and `threat` from far below its own.

    Real threats are vaguer than written ones, so only they set that guard.
    """
    scaled = pd.DataFrame({name: own.slope * logits[name] + own.shift for name, own in scales.items()})
    cuts = {name: float(logit(own.threshold)) for name, own in scales.items()}
    is_flagged = scaled[["offensive", "severe"]].max(axis=1) >= cuts["offensive"]
    is_real = (rows.severe >= 0.5) & rows.source.isin(["EDOS", "Jigsaw"])
    threat = scaled.threat[is_flagged & is_real].quantile(1 - GRAVE_KEPT)
    own = {"hate": cuts["hate"], "severe": cuts["severe"], "threat": min(float(threat), cuts["threat"])}
    return {name: float(np.floor(100 * value) / 100) for name, value in own.items()}


def _traffic(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and weights under which each class sums to 1.

    Half of the clear side is rows that people found clear. The other half is everyday traffic, taken as
    clear.
    """
    is_general, is_ordinary = rows.source.isin(GENERAL), rows.source.isin(ORDINARY)
    abuse, clear = is_general & (rows.offensive > 0.6), is_general & (rows.offensive < 0.2)
    shares = abuse / abuse.sum() + clear / clear.sum() / 2 + is_ordinary / is_ordinary.sum() / 2
    return abuse.to_numpy(int), shares.to_numpy()


def _platt(logits: pd.Series, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    fit = LogisticRegression(C=1e4).fit(logits.to_numpy()[:, None], labels, weights * len(labels))
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])
