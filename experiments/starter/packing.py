"""A trained student to the package's files, with its scales and thresholds from validation."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer

from modeling_mil.hub.starter import SETTINGS
from modeling_mil.hub.starter_weights import encoder_file, merged, save_changes, save_tokenizer
from modeling_mil.model.highlights import find_highlights
from modeling_mil.model.settings import SEVERE, WORST_MESSAGE
from modeling_mil.model.torch_backends import torch_backend

from .calibration import Scale, category_scale, grave_logits, overall_scale, severe_scale
from .figures import auc, span_f1
from .sources import CATEGORIES, LABELS
from .training import Settings, Student
from .unlabelled import ORDINARY
from .written_rows import templates

ROWS_PER_SET, LONGEST = 350, 400  # characters
MARGINS = np.arange(0.5, 5, 0.25)


def pack(
    student: Student, rows: list[int], settings: Settings, validation: pd.DataFrame, folder: Path
) -> dict[str, Any]:
    """Write all but the card, and give the validation figures. `rows` are the vocabulary's in the encoder."""
    folder.mkdir(parents=True, exist_ok=True)
    encoder = student.encoder.config.to_diff_dict() | {"vocab_size": len(rows)}
    config: dict[str, Any] = {
        "base_encoder": settings.encoder,
        "pinned": {"revision": settings.revision, "sha256": settings.sha256},
        "encoder_config": {key: own for key, own in encoder.items() if key != "transformers_version"},
        "fusion": WORST_MESSAGE,
        "pooling": "mean",
        "window": settings.window,
        "marks_ends": False,
        "languages": sorted({template.language for template in templates()}),
        "has_seen_instance_labels": True,
        "is_trained": True,
        "prefers_onnx": True,
        "threshold_source": "the best F1 on validation rows, weighted as traffic with 3% abuse",
    }
    save_tokenizer(student.tokenizer, folder)

    def write(scales: dict[str, Scale]) -> None:
        config.update(dict.fromkeys(("bag_threshold", "instance_threshold"), scales["offensive"].threshold))
        config["category_thresholds"] = {name: scales[name].threshold for name in sorted(CATEGORIES)}
        file = encoder_file(settings.encoder, **config["pinned"])
        save_changes(_tensors(student, scales), torch.tensor(rows), file, folder)
        (folder / SETTINGS).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")

    # `severe` starts far down, so that its floor hides none of the overall logits.
    write(dict.fromkeys(LABELS, Scale(1, 0, 0.5)) | {SEVERE: Scale(1, -100, 0.5)})
    backend: Any = torch_backend(merged(folder), "fp32")
    chosen = _chosen(validation)
    readings = list(backend.read(list(chosen.text), with_tokens=True))
    logits = pd.DataFrame([own.logits for own in readings], columns=["offensive", *sorted(CATEGORIES)])
    logits[SEVERE] += 100
    scales = {"offensive": overall_scale(chosen, logits.offensive)}
    scales |= {name: category_scale(chosen, logits[name], name) for name in CATEGORIES if name != SEVERE}
    scales[SEVERE] = severe_scale(chosen, logits[SEVERE], scales["offensive"].threshold)
    config["grave_logits"] = grave_logits(chosen, logits, scales)
    marked = chosen[chosen.source == "Toxic Spans"]
    config["highlight_margin"], f1 = _best_margin(
        marked, [readings[n] for n in marked.index], scales["offensive"]
    )
    write(scales)
    return {"highlights_f1": f1, "auc": _aucs(chosen, logits)}


def unpacked(folder: Path, tokenizer: Tokenizer, settings: Settings) -> Student:
    """A student that goes on from the package's files. They lack the heads that only training needs."""
    model: Any = merged(folder)
    student = Student(model.encoder.requires_grad_(), tokenizer, settings)
    order = [["offensive", *sorted(CATEGORIES)].index(name) for name in LABELS]
    heads = (model.head.classifier.state_dict(), model.categories.state_dict())
    student.head.load_state_dict({kind: torch.cat([own[kind] for own in heads])[order] for kind in heads[0]})
    for head in (*student.early_heads, student.to_teacher):
        torch.nn.init.zeros_(head.weight)
    return student


def _chosen(validation: pd.DataFrame) -> pd.DataFrame:
    """Some of each set. All threats and everyday lines count, since the rare cases rest on them."""
    rows = validation[validation.text.str.len() <= LONGEST].sample(frac=1, random_state=0)
    rows = rows[~rows.duplicated(["source", "text"])]
    is_rare = rows.source.isin([*ORDINARY, "written"]) | (rows.severe >= 0.5)
    return rows[is_rare | (rows.groupby("source").cumcount() < ROWS_PER_SET)].reset_index(drop=True)


def _tensors(student: Student, scales: dict[str, Scale]) -> dict[str, torch.Tensor]:
    """Each scale goes into its row of the head."""
    slopes, shifts, _ = torch.tensor([scales[name] for name in LABELS], dtype=torch.float32).T
    head = student.head.state_dict()
    categories = [LABELS.index(name) for name in sorted(CATEGORIES)]
    tensors = student.encoder.state_dict(prefix="encoder.")
    for kind, both in {
        "weight": slopes[:, None] * head["weight"],
        "bias": slopes * head["bias"] + shifts,
    }.items():
        tensors |= {f"head.classifier.{kind}": both[:1], f"categories.{kind}": both[categories]}
    return tensors


def _best_margin(rows: pd.DataFrame, readings: list[Any], scale: Scale) -> tuple[float, float]:
    of_tokens = [scale.slope * own.token_logits[:, 0] + scale.shift for own in readings]
    cut = np.log(scale.threshold / (1 - scale.threshold))

    def f1(margin: float) -> float:
        found = [
            find_highlights(text, own.encoding, own.places, logits, margin, logits.mean() >= cut)
            for text, own, logits in zip(rows.text, readings, of_tokens, strict=True)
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
