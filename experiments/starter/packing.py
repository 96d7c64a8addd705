"""A trained student to the package's files."""

import json
import lzma
import shutil
import tempfile
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save
from tokenizers import Tokenizer

from modeling_mil.hub.files import GRAPH, HEAD, MANIFEST
from modeling_mil.hub.starter_files import (
    CLEANING,
    SETTINGS,
    STEPS,
    TINY,
    TINY_CONFIGS,
    TINY_LAYERS,
    TINY_WORDS,
    VOCABULARY,
    WORDS,
)
from modeling_mil.hub.starter_weights import encoder_file, in_steps, merged, processor_of, save_changes
from modeling_mil.inference.exporting import export_checkpoint
from modeling_mil.inference.model_files import ModelFiles
from modeling_mil.model.configuration import MultiInstanceConfig
from modeling_mil.model.modeling import BertForMultiInstanceClassification
from modeling_mil.model.settings import WORST_MESSAGE

from .calibration import Calibration
from .sources import CATEGORIES, LABELS
from .students import ENCODER, PINNED
from .training import WINDOW, Classifier
from .written_rows import templates

LARGEST_INSIDE_THE_GRAPH = 2**22  # bytes; only the word vectors are larger


def pack_starter(
    student: Classifier, word_rows: list[int], calibration: Calibration, folder: Path
) -> BertForMultiInstanceClassification:
    """Write `starter` as changes to the public encoder, with the tokenizer. Gives what those files hold."""
    folder.mkdir(parents=True, exist_ok=True)
    _save_tokenizer(student.tokenizer, folder)
    settings = {"base_encoder": ENCODER, "pinned": PINNED} | _settings(student, calibration)
    (folder / SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    public = encoder_file(ENCODER, **PINNED)
    save_changes(_tensors(student, calibration), torch.tensor(word_rows), public, folder)
    return merged(folder)


def pack_tiny(
    student: Classifier, calibration: Calibration, folder: Path
) -> BertForMultiInstanceClassification:
    """Write `starter-tiny` as an int8 export, with what its checkpoint needs besides.

    Gives that checkpoint.
    """
    tensors = _tensors(student, calibration)
    whole, steps = in_steps(tensors.pop(WORDS), 127)
    model = BertForMultiInstanceClassification(MultiInstanceConfig(**_settings(student, calibration))).eval()
    model.load_state_dict(tensors | {WORDS: whole * steps})
    model.processor = processor_of(Tokenizer.from_str(student.tokenizer.to_str()))

    tiny = folder / TINY.name
    shutil.rmtree(tiny, ignore_errors=True)
    tiny.mkdir(parents=True)
    (tiny / TINY_LAYERS).write_bytes(save(tensors | {WORDS + STEPS: steps}))
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Path(scratch, "checkpoint")
        export = Path(scratch, "export")
        model.save_pretrained(checkpoint)
        export_checkpoint(checkpoint, export, "int8")
        for file in [*(checkpoint / name for name in TINY_CONFIGS), export / HEAD]:
            shutil.copyfile(file, tiny / file.name)
        manifest = json.loads((export / MANIFEST).read_bytes())
        manifest["config"].pop("_name_or_path", None)
        manifest["encoder_digest"] = ModelFiles.at(checkpoint).encoder_digest
        (tiny / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        graph = onnx.load(export / GRAPH)
    apart = {"location": TINY_WORDS, "size_threshold": LARGEST_INSIDE_THE_GRAPH}
    onnx.save(graph, tiny / GRAPH, save_as_external_data=True, **apart)
    shutil.copymode(tiny / GRAPH, tiny / TINY_WORDS)
    return model


def _settings(student: Classifier, calibration: Calibration) -> dict[str, Any]:
    encoder = student.encoder.config.to_diff_dict()
    threshold = calibration.scales["offensive"].threshold
    return {
        "encoder_config": {key: value for key, value in encoder.items() if key != "transformers_version"},
        "fusion": WORST_MESSAGE,
        "pooling": "mean",
        "window": WINDOW,
        "marks_ends": student.tokenizer.num_special_tokens_to_add(is_pair=False) > 0,
        "languages": sorted({template.language for template in templates()}),
        "has_seen_instance_labels": True,
        "is_trained": True,
        "prefers_onnx": True,
        "threshold_source": "the best F1 on validation rows, weighted as traffic with 3% abuse",
        "bag_threshold": threshold,
        "instance_threshold": threshold,
        "category_thresholds": {name: calibration.scales[name].threshold for name in sorted(CATEGORIES)},
        "grave_logits": calibration.grave_logits,
        "highlight_margin": calibration.highlight_margin,
    }


def _tensors(student: Classifier, calibration: Calibration) -> dict[str, torch.Tensor]:
    """Fold each scale into its row of the head."""
    slopes, shifts, _ = torch.tensor([calibration.scales[name] for name in LABELS], dtype=torch.float32).T
    head = student.head.cpu().state_dict()
    scaled = {"weight": slopes[:, None] * head["weight"], "bias": slopes * head["bias"] + shifts}
    categories = [LABELS.index(name) for name in sorted(CATEGORIES)]
    tensors = student.encoder.cpu().state_dict(prefix="encoder.")
    for kind, rows in scaled.items():
        tensors[f"head.classifier.{kind}"] = rows[:1].clone()
        tensors[f"categories.{kind}"] = rows[categories]
    return tensors


def _save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    """Store it without end markers, as the tiny starter reads it.

    The cleaning stands apart, since a policy's phrases need it without the rest.
    """
    unmarked = Tokenizer.from_str(json.dumps(json.loads(tokenizer.to_str()) | {"post_processor": None}))
    wrapped: Any = processor_of(unmarked).tokenizer
    parts = json.loads(wrapped.backend_tokenizer.to_str())
    (folder / CLEANING).write_text(json.dumps(parts.pop("normalizer"), indent=2) + "\n", encoding="utf-8")
    (folder / VOCABULARY).write_bytes(lzma.compress(json.dumps(parts, ensure_ascii=False).encode()))
