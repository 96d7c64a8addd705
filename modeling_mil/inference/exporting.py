"""Writing an export, and refusing one whose scores have drifted."""

import json
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import torch
from safetensors.torch import save

from ..atomic import check_empty, staged
from ..data.options import ReadOptions
from ..data.reading import open_bags
from ..errors import InputError
from ..hub.files import GRAPH, HEAD, MANIFEST
from ..hub.loading import load_model
from ..model.bag_input import encodable
from ..model.linear import Pass
from ..model.modeling import BertForMultiInstanceClassification
from ..model.processing import MultiInstanceProcessor
from ..model.torch_backends import torch_backend
from ..model.unpadded import FAMILIES, has_unpadded_path
from ..model.windows import window_places
from ..sample import SAMPLE
from .export_folder import TOLERANCE, Drift, Drifted, all_scores
from .exported_model import open_export
from .onnx_encoder import OnnxEncoder
from .onnx_graph import trace_encoder
from .quantization import quantise

CALIBRATION_TOKENS = 4096
CALIBRATION_WINDOW = 128
LARGEST_GRAPH = 2**31 - 2**24  # bytes of weights; the limit is Protocol Buffers'
CHECKED_BAGS = 100
CHECKED_TEXTS = 8
# Stored in the export, so they are ours and never a user's.
REFERENCE_BAGS = [
    ["nice shot", "you clown"],
    ["Thanks, see you at the game on Sunday!"],
    ["nobody asked, idiot", "That was rude.", "what a stupid idea"],
]


def check_bags(file: str | None = None, options: ReadOptions | None = None) -> list[list[str]]:
    """Give the conversations that an export is calibrated and checked on: a user's, or the toy sample."""
    bags = open_bags(file or SAMPLE / "test.jsonl", options or ReadOptions(), labels=False)
    return [bag["texts"][:CHECKED_TEXTS] for bag in islice(bags, CHECKED_BAGS)]


def export_checkpoint(checkpoint: Path, folder: Path, precision: str) -> None:
    """Export a checkpoint, calibrated and checked on the toy sample."""
    with torch.random.fork_rng(devices=[]):
        export_model(load_model(str(checkpoint)), folder, check_bags(), precision)


def export_model(
    model: BertForMultiInstanceClassification,
    folder: Path,
    bags: list[list[str]],
    precision: str = "int8",
    tolerance: float = TOLERANCE,
) -> Drift:
    """Write a model's export into `folder`, and give how far its scores drift.

    Half of `bags` calibrate int8. The other half compare the export with `model`.
    """
    _check(model, folder, bags)
    expected = all_scores(torch_backend(model, "fp32"), bags[1::2])
    assert model.processor is not None  # or there would be no scores
    with staged(folder.resolve()) as draft:
        draft.mkdir()
        if model.encoder is not None:
            graph = trace_encoder(model.encoder.float(), model.config.pooling, precision == "int8")
            if precision == "int8":
                texts = [text for bag in bags[::2] for text in bag]
                graph = _in_int8(graph, model.processor, texts, model.config.window)
            (draft / GRAPH).write_bytes(graph)
        (draft / HEAD).write_bytes(save({key: value.clone() for key, value in model.head_tensors().items()}))
        model.processor.save_pretrained(str(draft))
        manifest = {
            "format_version": model.config.format_version,
            "precision": precision if model.encoder is not None else "fp32",
            "config": json.loads(model.config.to_json_string()),
            "reference_bags": REFERENCE_BAGS,
        }
        exported = torch_backend(open_export(draft, manifest), "fp32")
        drift = Drift.of(all_scores(exported, bags[1::2]), expected)
        if drift.mean > tolerance:
            raise Drifted(
                f"The export's scores differ from the model's by {drift}, so nothing was written. Use "
                f"--precision fp32, or accept it with a --tolerance above {tolerance}."
            )
        manifest["reference_scores"] = all_scores(exported, REFERENCE_BAGS)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    return drift


def _in_int8(graph: bytes, processor: MultiInstanceProcessor, texts: Sequence[str], window: int) -> bytes:
    """Round a graph to int8. The first window of each text calibrates it, up to `CALIBRATION_TOKENS`."""
    windows = []
    spent = 0
    for ids in processor.tokenize([encodable(text) for text in texts])["input_ids"]:
        places = window_places(len(ids), min(window, CALIBRATION_WINDOW), marks_ends=True)[0]
        if ids and (spent := spent + len(places)) <= CALIBRATION_TOKENS:
            windows.append(tuple(ids[place] for place in places))
    inputs = Pass.inputs(windows, list(range(len(windows))))
    return quantise(graph, lambda probed, names: OnnxEncoder(probed).values(*inputs, names))


def _check(model: BertForMultiInstanceClassification, folder: Path, bags: list[list[str]]) -> None:
    check_empty(folder)
    if len(bags) < 2:
        raise InputError("An export needs two or more conversations to check. Give a longer --check_file.")
    if model.encoder is not None and not has_unpadded_path(model.encoder.config):
        raise InputError(f"Only these encoders export: {', '.join(FAMILIES)}. Score with the checkpoint.")
    if model.encoder is not None and (size := 4 * model.encoder.num_parameters()) > LARGEST_GRAPH:
        raise InputError(
            f"This encoder takes {size / 2**30:.1f} GiB, and an export holds under 2. Score with the "
            "checkpoint."
        )
