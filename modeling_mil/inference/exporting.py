"""Writing an export, and refusing one whose scores have drifted."""

import json
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from ..atomic import check_writable, staged
from ..errors import InputError, require_extra
from ..model.encoding import split_into_windows
from ..model.unpadded import FAMILIES, has_unpadded_path
from .exported import FORMAT_VERSION, GRAPH, HEAD, MANIFEST, Drift, OnnxEncoder, all_scores, open_export
from .onnx_graph import trace_encoder

PRECISIONS = ("int8", "fp32")
TOLERANCE = 0.02  # of the mean difference in scores
CALIBRATION_TOKENS, CALIBRATION_WINDOW = 4096, 128
# Stored in the export, so they are ours and never a user's.
REFERENCE_BAGS = [
    ["nice shot", "you clown"],
    ["Thanks, see you at the game on Sunday!"],
    ["nobody asked, idiot", "That was rude.", "what a stupid idea"],
]


def export_model(
    model: Any, folder: Path, bags: list[list[str]], precision: str = "int8", tolerance: float = TOLERANCE
) -> Drift:
    """Half of `bags` calibrate int8. The other half compare the export with `model`."""
    _check(model, folder, bags)
    with staged(folder.resolve()) as draft:
        draft.mkdir()
        if model.encoder is not None:
            (draft / GRAPH).write_bytes(_graph(model, precision, bags[::2]))
        save_file({key: value.clone() for key, value in model.head.state_dict().items()}, draft / HEAD)
        model.processor.save_pretrained(str(draft))
        manifest = {
            "format_version": FORMAT_VERSION,
            "precision": precision if model.encoder is not None else "fp32",
            "config": json.loads(model.config.to_json_string()),
            "reference_bags": REFERENCE_BAGS,
        }
        exported = open_export(draft, manifest)
        drift = Drift.of(all_scores(exported, bags[1::2]), all_scores(model, bags[1::2]))
        if drift.mean > tolerance:
            raise InputError(
                f"The export's scores differ from the model's by {drift}, so nothing was written. Use "
                f"--precision fp32, or accept it with a --tolerance above {tolerance}."
            )
        manifest["reference_scores"] = all_scores(exported, REFERENCE_BAGS)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    return drift


def _check(model: Any, folder: Path, bags: list[list[str]]) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Give another --output_dir.")
    check_writable(folder)
    if len(bags) < 2:
        raise InputError("An export needs two or more conversations to check. Give a longer --check_file.")
    if model.encoder is not None and not has_unpadded_path(model.encoder.config):
        raise InputError(f"Only these encoders export: {', '.join(FAMILIES)}. Score with the checkpoint.")


def _graph(model: Any, precision: str, bags: list[list[str]]) -> bytes:
    require_extra("onnx", "export")
    graph = trace_encoder(model.encoder.float(), model.config.pooling)
    if precision == "fp32":
        return graph
    inputs, window = model.processor([[text] for bag in bags for text in bag]), model.config.window
    texts = [
        split_into_windows(row[:length], min(window, CALIBRATION_WINDOW))[0]
        for row, [length] in zip(inputs["input_ids"], inputs["lengths"].tolist(), strict=True)
    ]
    texts = texts[: sum(total <= CALIBRATION_TOKENS for total in accumulate(map(len, texts)))]
    return import_module(".quantising", __package__).quantise(
        graph,
        lambda probed, names: OnnxEncoder(probed).values(torch.cat(texts), list(map(len, texts)), names),
    )
