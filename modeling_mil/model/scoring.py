"""The one scoring code, behind `model.predict`, the pipeline and `mil predict`."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import torch

from .errors import ModelError
from .flags import INSTANCE_KEYS, prediction_record
from .precision import choose_precision
from .processing import BagInput, texts_of

BATCH_SIZE = 64


def score_bags(
    model: Any, bags: Iterable[BagInput], batch_size: int = BATCH_SIZE, precision: str = "auto"
) -> Iterator[dict[str, Any]]:
    """Yield a prediction record per bag, in order. A bag with no id gets its place, from "0"."""
    if isinstance(bags, str | Mapping):
        raise ModelError("Give a list of bags, even for one: predict([['first text', 'second text']]).")
    check_batch_size(batch_size)
    if model.processor is None:
        raise ModelError(
            "This model has no tokenizer files. Restore them, or set "
            "model.processor = MultiInstanceProcessor(...)."
        )
    bf16 = choose_precision(model.device, precision) == "bf16"
    records = (_as_record(bag, place) for place, bag in enumerate(bags))
    while batch := list(islice(records, batch_size)):
        yield from _score_batch(model, batch, bf16)


def check_batch_size(batch_size: int) -> None:
    if batch_size < 1:
        raise ModelError(f"batch_size must be at least 1, not {batch_size}.")


def _as_record(bag: BagInput, place: int) -> dict[str, Any]:
    record = dict(bag) if isinstance(bag, Mapping) else {}
    record["texts"] = texts_of(bag, place + 1)
    if record.get("id") is None:
        record["id"] = str(place)
    for key in INSTANCE_KEYS:
        if record.get(key) is not None and len(record[key]) != len(record["texts"]):
            raise ModelError(f"Bag {place + 1} needs one entry in {key} for each of its texts.")
    return record


def _score_batch(model: Any, batch: list[dict[str, Any]], bf16: bool) -> list[dict[str, Any]]:
    was_training = model.training
    model.eval()
    try:
        with torch.no_grad(), torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
            output = model(**model.processor(batch).to(model.device))
    finally:
        model.train(was_training)
    # In fp32, all logits above 17 would tie at a score of 1.
    scores = output.logits[:, 0].cpu().double().sigmoid().tolist()
    instance_scores = output.instance_logits[..., 0].cpu().double().sigmoid()
    return [
        prediction_record(model.config, bag, score, own[: len(bag["texts"])].tolist())
        for bag, score, own in zip(batch, scores, instance_scores, strict=True)
    ]
