"""An export as a torch model: any head, over its encoder in ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import InputError
from ..hub.files import GRAPH, HEAD, MANIFEST, plain_errors
from ..hub.resolve import resolve
from ..model.configuration import MultiInstanceConfig
from ..model.loading import load_processor
from ..model.modeling import BertForMultiInstanceClassification
from ..model.torch_backends import torch_backend
from .export_folder import check_on_this_machine, is_export, read_manifest
from .onnx_encoder import OnnxEncoder


class ExportedEncoder(nn.Module):
    """An ONNX graph that stands in for a torch model's encoder."""

    def __init__(self, graph: Path, threads: int | None) -> None:
        super().__init__()
        self.runtime = OnnxEncoder(graph, threads, shares_operators=True)
        self.gives_states = self.runtime.gives_states

    def encode_packed(self, tokens: Tensor, lengths: list[int], output: str) -> Tensor:
        """Run the graph on texts that lie end to end, and give the named output."""
        return torch.from_numpy(self.runtime.values(tokens.numpy(), np.array(lengths), [output])[0])


class ExportedModel(BertForMultiInstanceClassification):
    """An export as a torch model. It only scores, on a CPU: training and saving need the checkpoint."""

    precision: str

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Refuse, since an export has no weights of its encoder in torch."""
        raise InputError("An export can't be saved again. Copy its folder.")


def load_export(folder: str | Path, threads: int | None = None) -> ExportedModel:
    """Load the model in a folder of `mil export`, once it has given its reference scores on this machine."""
    if not is_export(folder := resolve(str(folder))):
        raise InputError(f"{folder} has no {MANIFEST}. Give the --output_dir of `mil export`.")
    manifest = read_manifest(folder)
    with plain_errors(str(folder)):
        model = open_export(folder, manifest, threads)
    check_on_this_machine(torch_backend(model, "fp32"), manifest, folder)
    return model


def open_export(folder: Path, manifest: dict[str, Any], threads: int | None = None) -> ExportedModel:
    """Put an export's head on its graph, with no check of its scores."""
    config = MultiInstanceConfig(**manifest["config"] | {"tokens_per_pass": None})
    encoder: Any = ExportedEncoder(folder / GRAPH, threads) if config.encoder_config else None
    model = ExportedModel(config, encoder)
    stored = load_file(folder / HEAD)
    for name, tensor in model.head_tensors().items():
        tensor.copy_(stored[name])
    model.processor = load_processor(str(folder), config)
    model.precision = manifest["precision"]
    return model.eval()
