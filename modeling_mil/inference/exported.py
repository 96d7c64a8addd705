"""Loading a folder of `mil export`: the same model, with its encoder in ONNX Runtime."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import InputError, require_extra
from ..hub.loading import plain_errors
from ..hub.starter import STARTER
from ..model.configuration import MultiInstanceConfig
from ..model.modeling import BertForMultiInstanceClassification
from ..model.parts import load_processor
from .onnx_graph import Block

FORMAT_VERSION = 1
MANIFEST, GRAPH, HEAD = "export.json", "encoder.onnx", "head.safetensors"
# Another processor rounds a few values the other way, and int8 magnifies that.
MACHINE_TOLERANCE = 0.03


class Drift(NamedTuple):
    """How far two lists of scores lie apart."""

    mean: float
    largest: float

    @classmethod
    def of(cls, scores: Sequence[float], others: Sequence[float]) -> "Drift":
        gaps = np.nan_to_num(np.abs(np.subtract(scores, others)), nan=1.0)
        return cls(float(gaps.mean()), float(gaps.max()))

    def __str__(self) -> str:
        return f"{self.mean:.4f} on average and {self.largest:.4f} at most"


class OnnxEncoder(nn.Module):
    def __init__(self, graph: bytes | Path) -> None:
        super().__init__()
        runtime = require_extra("onnxruntime", "export")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch needs the cores next
        self.session = runtime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def values(self, tokens: Tensor, lengths: list[int], names: list[str]) -> list[Any]:
        inputs = {"tokens": tokens, **Block.of(lengths)._asdict()}
        return self.session.run(
            names, {put.name: inputs[put.name].numpy() for put in self.session.get_inputs()}
        )

    def encode_packed(self, tokens: Tensor, lengths: list[int]) -> Tensor:
        return torch.from_numpy(self.values(tokens, lengths, ["vectors"])[0])


class ExportedModel(BertForMultiInstanceClassification):
    """It scores, on a CPU. Training and saving need the checkpoint."""

    precision: str

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        raise InputError("An export can't be saved again. Copy its folder.")


def is_export(name: str | Path) -> bool:
    return name != STARTER and Path(name, MANIFEST).is_file()


def load_export(folder: str | Path) -> ExportedModel:
    """The model in a folder of `mil export`, once it has given its reference scores on this machine."""
    if not is_export(folder):
        raise InputError(f"{folder} has no {MANIFEST}. Give the --output_dir of `mil export`.")
    with plain_errors(str(folder)):
        manifest = json.loads(Path(folder, MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was exported by a later release. Upgrade modeling-mil.")
        model = open_export(Path(folder), manifest)
    drift = Drift.of(all_scores(model, manifest["reference_bags"]), manifest["reference_scores"])
    if drift.mean > MACHINE_TOLERANCE:
        raise InputError(
            f"On this machine, {folder} misses its own reference scores by {drift}. Its files have changed, "
            "or this processor computes int8 wrongly. Export again here, or with --precision fp32."
        )
    return model


def open_export(folder: Path, manifest: dict[str, Any]) -> ExportedModel:
    config = MultiInstanceConfig(**manifest["config"] | {"tokens_per_pass": None})
    model = ExportedModel(config, _encoder(folder / GRAPH) if config.encoder_config else None)
    model.head.load_state_dict(load_file(folder / HEAD))
    model.processor, model.precision = load_processor(str(folder), config), manifest["precision"]
    return model.eval()


def all_scores(model: BertForMultiInstanceClassification, bags: list[list[str]]) -> list[float]:
    predictions = model.predict(bags, precision="fp32")
    return [scored["score"] for bag in predictions for scored in (bag, *bag["instances"])]


def _encoder(graph: Path) -> Any:
    try:
        return OnnxEncoder(graph)
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise InputError(f"{graph} is missing or damaged. Export again.") from error
