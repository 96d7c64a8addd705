"""The parts of scoring that need torch. They are imported only when they are used."""

from pathlib import Path

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from ..hub.loading import load_model
from ..model.precision import choose_precision, device_name, has_accelerator
from ..model.scoring import Backend
from ..model.torch_backends import torch_backend
from .exported_model import load_export

__all__ = ["PartialState", "checkpoint_backend", "export_backend", "gather_object", "has_accelerator"]


def checkpoint_backend(folder: Path, precision: str, use_cpu: bool) -> tuple[Backend, str]:
    """Load a checkpoint in torch, and give its back end and how that computes."""
    # Under `accelerate launch`, `Processes` has made this process's own GPU the current one.
    device = "cpu" if use_cpu or not has_accelerator() else torch.accelerator.current_accelerator()
    model = load_model(str(folder)).to(device)
    precision = choose_precision(model.device, precision)
    return torch_backend(model, precision), f"{precision} with torch on {device_name(model.device)}"


def export_backend(folder: Path, threads: int | None) -> Backend:
    """Load an export whose head needs torch."""
    return torch_backend(load_export(folder, threads), "fp32")
