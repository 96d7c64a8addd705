"""A trained student to the package's files, with its scales and thresholds from validation."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from modeling_mil.evaluation.thresholds import best_threshold
from modeling_mil.hub.starter_weights import CLEANING, SETTINGS, merged, save_changes
from modeling_mil.model.highlights import find_highlights
from modeling_mil.model.linear import LinearBackend
from modeling_mil.model.parts import load_encoder
from modeling_mil.model.settings import WORST_MESSAGE
from modeling_mil.model.torch_backends import torch_backend

from .figures import auc, scores_table, span_f1
from .sources import CATEGORIES, LABELS
from .training import Settings, Student

# Their people judged offence of any kind, and judged every row.
GENERAL = ["OLID", "ToxiChat", "Jigsaw", "Civil Comments", "ConvAbuse", "SBIC"]
# Half of their rows are hate, which would make a category seem far commoner than it is.
HALF_HATE = ["DynaHate", "Measuring Hate Speech", "Hatemoji"]
ROWS_PER_SET = 1500
MARGINS = np.arange(0.5, 5, 0.25)


def pack(student: Student, settings: Settings, validation: pd.DataFrame, folder: Path) -> dict[str, Any]:
    """Write all but the card, and give the validation figures."""
    folder.mkdir(parents=True, exist_ok=True)
    config: dict[str, Any] = {
        "base_encoder": settings.encoder,
        "fusion": WORST_MESSAGE,
        "pooling": "mean",
        "window": settings.window,
        "has_seen_instance_labels": True,
        "is_trained": True,
        "prefers_onnx": True,
        "threshold_source": "the best macro F1 on validation, over six public sets",
        "category_thresholds": dict.fromkeys(CATEGORIES, 0.5),
    }
    _write(student, config, folder)
    rows = (
        validation.sample(frac=1, random_state=0).groupby("source").head(ROWS_PER_SET).reset_index(drop=True)
    )
    logits = logit(scores_table(_backend(folder).score_texts(list(rows.text))).clip(1e-12, 1 - 1e-12))
    thresholds = {name: _calibrate(student, name, logits[name], rows) for name in LABELS}
    config |= dict.fromkeys(("bag_threshold", "instance_threshold"), thresholds.pop("offensive"))
    config |= {"category_thresholds": thresholds}
    _write(student, config, folder)
    config["highlight_margin"], f1 = _best_margin(_backend(folder), rows[rows.source == "Toxic Spans"])
    _write(student, config, folder)
    return {"highlights_f1": f1, "auc": _aucs(rows, logits)}


def _write(student: Student, config: dict[str, Any], folder: Path) -> None:
    categories = [LABELS.index(name) for name in sorted(CATEGORIES)]
    tensors = student.encoder.state_dict(prefix="encoder.")
    for kind, both in student.head.state_dict().items():
        tensors |= {f"head.classifier.{kind}": both[:1], f"categories.{kind}": both[categories]}
    save_changes(tensors, load_encoder(config["base_encoder"]).state_dict(prefix="encoder."), folder)
    normalizer = json.loads(student.tokenizer.to_str())["normalizer"]
    for file, content in ((SETTINGS, config), (CLEANING, normalizer)):
        (folder / file).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def _backend(folder: Path) -> LinearBackend:
    backend = torch_backend(merged(folder), "auto")
    assert isinstance(backend, LinearBackend)
    return backend


def _calibrate(student: Student, name: str, logits: pd.Series, rows: pd.DataFrame) -> float:
    """Platt's scale and shift go into the head's row. Gives the threshold."""
    suits = rows.source.isin(GENERAL) if name == "offensive" else ~rows.source.isin(HALF_HATE)
    chosen = suits & rows[name].notna()
    labels = (rows[name][chosen] >= 0.5).astype(int).to_numpy()
    fit = LogisticRegression(C=100).fit(logits[chosen].to_numpy()[:, None], labels)
    scale, shift, row = float(fit.coef_[0, 0]), float(fit.intercept_[0]), LABELS.index(name)
    with torch.no_grad():
        student.head.weight[row] *= scale
        student.head.bias[row] = scale * student.head.bias[row] + shift
    return round(best_threshold(expit(scale * logits[chosen].to_numpy() + shift), labels), 3)


def _best_margin(backend: LinearBackend, rows: pd.DataFrame) -> tuple[float, float]:
    readings = list(backend.read(list(rows.text), with_tokens=True))

    def f1(margin: float) -> float:
        settings = replace(backend.settings, highlight_margin=margin)
        found = [
            find_highlights(
                settings, text, own.encoding, own.places, np.asarray(own.token_logits), expit(own.logits[0])
            )
            for text, own in zip(rows.text, readings, strict=True)
        ]
        return span_f1(found, rows.spans)

    return max(((float(margin), f1(margin)) for margin in MARGINS), key=lambda pair: pair[1])


def _aucs(rows: pd.DataFrame, logits: pd.DataFrame) -> dict[str, float]:
    return {
        f"{source}, {name}": round(auc(own[name], logits[name][own.index]), 3)
        for source, own in rows.groupby("source")
        for name in LABELS
        if 10 <= (own[name] >= 0.5).sum() <= own[name].count() - 10
    }
