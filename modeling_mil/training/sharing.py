"""A pass over many texts with no gradient, shared among the processes."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch import Tensor
from tqdm.auto import tqdm

TEXTS_PER_BATCH = 512


def for_each_text(
    model: Any, texts: Sequence[str], compute: Callable[[Any], Tensor]
) -> tuple[Tensor, Tensor]:
    """What `compute` gives for each distinct text as a bag of one, and each text's row in that."""
    processes = PartialState()
    distinct = list(dict.fromkeys(texts))
    own = distinct[processes.process_index :: processes.num_processes]
    done = []
    model.eval()
    with torch.no_grad():
        for start in tqdm(range(0, len(own), TEXTS_PER_BATCH), "Scoring messages", leave=False):
            batch = own[start : start + TEXTS_PER_BATCH]
            inputs = model.processor([[text] for text in batch]).to(model.device)
            done.append((batch, compute(inputs).float().cpu()))
    batches, values = zip(*gather_object(done), strict=True)
    rows = {text: row for row, text in enumerate(chain(*batches))}
    return torch.cat(values), torch.tensor([rows[text] for text in texts])
