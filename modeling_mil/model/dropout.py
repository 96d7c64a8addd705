"""Dropout that is cheap on a CPU, where torch draws a whole random number for each value."""

import torch
from torch import Tensor
from torch.nn import functional as F

LEVELS = 2**16


def drop(values: Tensor, share: float) -> Tensor:
    """Drop values as `F.dropout` does in training, with `share` rounded to 16 bits.

    One draw serves four values.
    """
    if not share:
        return values
    if share > 1 - 1 / LEVELS or values.device.type != "cpu":
        return F.dropout(values, share)
    dropped = round(share * LEVELS)
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: values.numel()].view(values.shape) >= dropped - LEVELS // 2
    return values * kept.view(torch.uint8).to(values.dtype).mul_(LEVELS / (LEVELS - dropped))
