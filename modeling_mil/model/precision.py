"""Choosing the precision that the hardware is really fast in."""

import torch

from .scoring import check_precision


def has_accelerator() -> bool:
    """Say whether there is a GPU to use.

    Apple's MPS is untried, so it counts as none and the CPU is used.
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator is not None and accelerator.type != "mps"


def choose_precision(device: torch.device, asked: str = "auto") -> str:
    """Choose bf16 where the hardware computes in it, else fp32. Emulated, it is far slower than fp32."""
    check_precision(asked)
    if asked != "auto":
        return asked
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        native = bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    else:
        native = False
    return "bf16" if native else "fp32"


def device_name(device: torch.device) -> str:
    """Describe a device, for the record of a run."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "cpu":
        name = torch.cpu.get_capabilities().get("cpu_name") or "CPU"
        threads = torch.get_num_threads()
        noun = "threads" if threads > 1 else "thread"
        return f"{name} ({torch.backends.cpu.get_cpu_capability()}, {threads} {noun})"
    return device.type
