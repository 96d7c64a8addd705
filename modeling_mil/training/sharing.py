"""A pass over many texts with no gradient, shared among the processes."""

from collections.abc import Sequence

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from ..model.modeling import BertForMultiInstanceClassification
from ..notes import hides_progress

TEXTS_PER_BATCH = 512


@torch.no_grad()
def logits_alone(model: BertForMultiInstanceClassification, texts: Sequence[str]) -> dict[str, float]:
    """Give each distinct text's logit, as a bag of one."""
    processes = PartialState()
    share = list(dict.fromkeys(texts))[processes.process_index :: processes.num_processes]
    logits = []
    assert model.processor is not None
    model.eval()
    for start in tqdm(
        range(0, len(share), TEXTS_PER_BATCH), "Scoring messages", leave=False, disable=hides_progress()
    ):
        inputs = model.processor([[text] for text in share[start : start + TEXTS_PER_BATCH]])
        logits += model(**inputs.to(model.device)).instance_logits[:, 0, 0].tolist()
    return dict(gather_object(list(zip(share, logits, strict=True))))
