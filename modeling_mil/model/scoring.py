"""The one scoring code, behind `model.predict`, the pipeline, `load()` and every command."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Protocol

import numpy as np

from .bag_input import BagInput, as_record
from .correction import Array
from .errors import ModelError
from .flags import prediction_record
from .prediction import BagScores, Prediction, TextScores
from .settings import Settings

BATCH_SIZE = 64
MOST_TEXTS = 4096  # in a batch, unless one bag has more; it bounds memory
SUREST = 1e-12  # keeps a score's logit finite
PRECISIONS = ("auto", "fp32", "bf16")
NO_HIGHLIGHTS = (
    "This model can't give highlights. They need mean pooling, the head score_max or score_noisy_or, and no "
    "corpus features. An export from an earlier release must be made again. Leave out the highlights."
)


class Backend(Protocol):
    """Something that runs a model."""

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]: ...


def score_bags(
    backend: Backend,
    settings: Settings,
    bags: Iterable[BagInput],
    batch_size: int = BATCH_SIZE,
    highlights: bool = False,
) -> Iterator[Prediction]:
    """Yield a prediction record per bag, in order."""
    if isinstance(bags, str | Mapping):
        raise ModelError("Give a list of bags, even for one: predict([['first text', 'second text']]).")
    for batch in batches((as_record(bag, place) for place, bag in enumerate(bags)), batch_size):
        scores = backend.scores([bag["texts"] for bag in batch], highlights)
        yield from (prediction_record(settings, *pair) for pair in zip(batch, scores, strict=True))


def each_once(
    bags: list[list[str]], score: Callable[[list[str]], list[TextScores]]
) -> list[list[TextScores]]:
    """`score` is given each distinct text once."""
    texts = list(dict.fromkeys(chain(*bags)))
    scored = dict(zip(texts, score(texts), strict=True))
    return [[scored[text] for text in bag] for bag in bags]


def batches(bags: Iterable[Any], batch_size: int) -> Iterator[list[Any]]:
    check_batch_size(batch_size)
    batch, texts = [], 0
    for bag in bags:
        batch.append(bag)
        texts += len(bag["texts"])
        if len(batch) == batch_size or texts >= MOST_TEXTS:
            yield batch
            batch, texts = [], 0
    if batch:
        yield batch


def check_batch_size(batch_size: int) -> None:
    if batch_size < 1:
        raise ModelError(f"batch_size must be at least 1, not {batch_size}.")


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise ModelError(f"Unknown precision {precision!r}. Use one of: {', '.join(PRECISIONS)}.")


def logits_of(scores: list[float]) -> Array:
    clipped = np.clip(scores, SUREST, 1 - SUREST)
    return np.log(clipped) - np.log1p(-clipped)


def probabilities(logits: Array) -> Array:
    """In fp64, since in fp32 all logits above 17 would tie at a score of 1."""
    if np.isnan(logits).any():
        raise ModelError(
            "The model gave NaN for a score: its weights are damaged, or its training diverged. Use another "
            "copy of it, or train it again with a lower --learning_rate."
        )
    return np.exp(-np.logaddexp(0, -logits.astype(np.float64)))
