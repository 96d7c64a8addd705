"""The one scoring code, behind `model.predict`, the pipeline, `load()` and every command."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Protocol

import numpy as np

from .bag_input import INSTANCE_KEYS, BagInput, as_record
from .correction import Array
from .errors import ModelError
from .flags import Policy, flagged
from .prediction import BagScores, Message, Prediction, TextScores
from .settings import Settings

BATCH_SIZE = 64
MODELS_OWN = Policy()
MOST_TEXTS = 4096  # in a batch, unless one bag has more; it bounds memory
SUREST = 1e-12  # keeps a score's logit finite
PRECISIONS = ("auto", "fp32", "bf16")
NO_HIGHLIGHTS = (
    "This model can't give highlights. They need mean pooling, the head score_max or score_noisy_or, and no "
    "corpus features. An export from an earlier release must be made again. Leave out the highlights."
)


class Backend(Protocol):
    """Something that runs a model."""

    @property
    def gives_highlights(self) -> bool: ...

    def count_tokens(self, text: str) -> int: ...

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]: ...


def score_bags(
    backend: Backend,
    settings: Settings,
    bags: Iterable[BagInput],
    batch_size: int = BATCH_SIZE,
    highlights: bool = False,
    policy: Policy = MODELS_OWN,
) -> Iterator[Prediction]:
    """Yield a prediction record per bag, in order."""
    if isinstance(bags, str | Mapping):
        raise ModelError("Give a list of bags, even for one: predict([['first text', 'second text']]).")
    for batch in batches((as_record(bag, place) for place, bag in enumerate(bags)), batch_size):
        shown = [[*map(policy.of(bag["id"]).shown, bag["texts"][bag["context"] :])] for bag in batch]
        for bag, texts, scores in zip(batch, shown, backend.scores(shown, highlights), strict=True):
            yield prediction_record(settings, bag, scores, texts, policy)


def prediction_record(
    settings: Settings,
    bag: Mapping[str, Any],
    scores: BagScores,
    shown: list[str] | None = None,
    policy: Policy = MODELS_OWN,
) -> Prediction:
    """`shown` is what the model read, if that was not all of the bag's texts."""
    shown = shown or bag["texts"]
    context = len(bag["texts"]) - len(shown)
    unread = scores.texts[0]._replace(highlights=scores.texts[0].highlights and [])
    messages: list[Message] = [
        {**_message(settings, text, "", unread), "context": True} for text in bag["texts"][:context]
    ]
    messages += [
        _message(settings, *own) for own in zip(bag["texts"][context:], shown, scores.texts, strict=True)
    ]
    for name, key in INSTANCE_KEYS.items():
        if bag.get(name) is not None:
            for message, value in zip(messages, bag[name], strict=True):
                message[key] = value  # type: ignore[literal-required]
    scored: Prediction = {
        "id": bag["id"],
        "score": max(own["score"] for own in messages) if settings.takes_worst_message else scores.score,
        "flagged": False,
        "instances": messages,
        "model_policy": {
            "threshold": settings.instance_threshold,
            "bag_threshold": settings.bag_threshold,
            "consistent_flags": settings.consistent_flags,
        },
    }
    return flagged(scored, policy)


def _message(settings: Settings, text: str, shown: str, scores: TextScores) -> Message:
    """A blank message keeps its place, and scores 0."""
    is_blank = not shown.strip()
    message: Message = {"text": text, "score": 0.0 if is_blank else scores.score, "flagged": False}
    if scores.categories is not None:
        own = dict.fromkeys(scores.categories, 0.0) if is_blank else dict(scores.categories)
        message["categories"] = own
        message["category_flags"] = [name for name in own if own[name] >= settings.category_thresholds[name]]
    if scores.highlights is not None:
        message["highlights"] = [highlight.copy() for highlight in scores.highlights]
    if scores.screened:
        message["screened"] = True
    return message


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
