"""The last stages of scoring: bag fusion, the policy, and the records.

Every way of scoring comes through here.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Protocol

import numpy as np

from .bag_input import INSTANCE_KEYS, BagInput, as_record, check_bags
from .correction import Array
from .errors import ModelError
from .flags import Policy, set_flags
from .prediction import BagScores, Message, Prediction, TextScores
from .settings import Settings
from .windows import distinct

BATCH_SIZE = 256
NO_POLICY = Policy()
MOST_TEXTS = 2048  # in a batch, unless one bag has more; it bounds memory
SUREST = 1e-12  # keeps a score's logit finite
PRECISIONS = ("auto", "fp32", "bf16")
NO_HIGHLIGHTS = (
    "This model can't give highlights. They need mean pooling, the head score_max or score_noisy_or, and no "
    "corpus features, so a stock classifier has none. An export from an earlier release must be made again. "
    "Leave out the highlights."
)
ScoreBags = Callable[[list[list[str]], bool], BagScores]  # the second argument asks for highlights


class Backend(Protocol):
    """Something that runs a model."""

    @property
    def gives_highlights(self) -> bool:
        """Whether it can mark the words that made a score."""

    def count_tokens(self, text: str) -> int:
        """Count the tokens that the model makes of a text."""

    def scores(self, bags: list[list[str]], highlights: bool) -> BagScores:
        """Score the bags and their texts."""


class TextScorer(Protocol):
    """Something that scores each text alone: a linear back end, or a cache or a screen around one."""

    def score_texts(self, texts: list[str], highlights: bool) -> TextScores:
        """Score each text alone."""


def fused_scores(
    scorer: TextScorer, settings: Settings, bags: list[list[str]], highlights: bool
) -> BagScores:
    """Score each distinct text once, and give each bag the maximum, or noisy-or's 1 − Π (1 − p)."""
    texts, rows = distinct(chain.from_iterable(bags))
    scored = scorer.score_texts(texts, highlights).take(rows)
    sizes = np.array([*map(len, bags)])
    starts = sizes.cumsum() - sizes
    overall = scored.scores[:, 0]
    if settings.takes_worst_message:
        return BagScores(np.maximum.reduceat(overall, starts), scored)
    with np.errstate(divide="ignore"):  # a score of 1 makes its bag's 1 too
        return BagScores(-np.expm1(np.add.reduceat(np.log1p(-overall), starts)), scored)


def score_bags(
    score: ScoreBags,
    settings: Settings,
    bags: Iterable[BagInput],
    batch_size: int = BATCH_SIZE,
    highlights: bool = False,
    policy: Policy = NO_POLICY,
) -> Iterator[Prediction]:
    """Yield a prediction record per bag, in order."""
    check_bags(bags)
    for batch in batches((as_record(bag, place) for place, bag in enumerate(bags)), batch_size):
        shown = [policy.shown_of(bag) for bag in batch]
        yield from prediction_records(settings, batch, shown, score(shown, highlights), policy)


def prediction_records(
    settings: Settings,
    bags: Iterable[Mapping[str, Any]],
    shown: list[list[str]],
    scores: BagScores,
    policy: Policy = NO_POLICY,
) -> Iterator[Prediction]:
    """Turn a batch's scores into flagged records. `shown` is what the model read of each bag."""
    scored = iter(_messages(settings, scores.texts.with_blanks(chain.from_iterable(shown))))
    for bag, texts, bag_score in zip(bags, shown, scores.bags.tolist(), strict=True):
        context = len(bag["texts"]) - len(texts)
        messages = [_unread(settings, scores.texts) for _ in range(context)]
        messages += [next(scored) for _ in texts]
        for name, key in {"texts": "text", **INSTANCE_KEYS}.items():
            if bag.get(name) is not None:
                for message, value in zip(messages, bag[name], strict=True):
                    message[key] = value  # type: ignore[literal-required]
        if settings.takes_worst_message:  # a blank message's score has changed since the fusion
            bag_score = max(message["score"] for message in messages)
        prediction: Prediction = {
            "id": bag["id"],
            "score": bag_score,
            "flagged": False,
            "instances": messages,
            "model_policy": settings.model_policy(),
        }
        set_flags(prediction, policy)
        yield prediction


def _messages(settings: Settings, scored: TextScores) -> list[Message]:
    """Give each text's record, with no text and no flag yet."""
    rows = scored.scores.tolist()
    messages: list[Message] = [
        {"text": "", "score": row[0], "flagged": False, "flagged_by": []} for row in rows
    ]
    if names := list(settings.category_thresholds):
        for message, row in zip(messages, rows, strict=True):
            message["categories"] = dict(zip(names, row[1:], strict=True))
            message["category_flags"] = []
        thresholds = np.array([*settings.category_thresholds.values()])
        for place, column in np.argwhere((scored.scores[:, 1:] >= thresholds) & (thresholds < 1)).tolist():
            messages[place]["category_flags"].append(names[column])
    if scored.highlights is not None:
        for message, highlights in zip(messages, scored.highlights, strict=True):
            message["highlights"] = [highlight.copy() for highlight in highlights]
    if scored.screened is not None:
        for message, is_screened in zip(messages, scored.screened.tolist(), strict=True):
            message["screened"] = is_screened
    return messages


def _unread(settings: Settings, scored: TextScores) -> Message:
    """Give the record of a message that is only context. It has the keys of those that were scored."""
    zeros = np.zeros((1, scored.scores.shape[1]))
    highlights: Any = None if scored.highlights is None else [[]]
    screened = None if scored.screened is None else np.zeros(1, bool)
    [message] = _messages(settings, TextScores(zeros, highlights, screened))
    message["context"] = True
    return message


def batches(bags: Iterable[Any], batch_size: int) -> Iterator[list[Any]]:
    """Group bags by `batch_size`, or fewer where they hold very many texts."""
    check_batch_size(batch_size)
    batch = []
    texts = 0
    for bag in bags:
        batch.append(bag)
        texts += len(bag["texts"])
        if len(batch) == batch_size or texts >= MOST_TEXTS:
            yield batch
            batch = []
            texts = 0
    if batch:
        yield batch


def check_batch_size(batch_size: int) -> None:
    """Refuse a batch size below 1."""
    if batch_size < 1:
        raise ModelError(f"batch_size must be at least 1, not {batch_size}.")


def check_precision(precision: str) -> None:
    """Refuse an unknown precision."""
    if precision not in PRECISIONS:
        raise ModelError(f"Unknown precision {precision!r}. Use one of: {', '.join(PRECISIONS)}.")


def logits_of(scores: Array | list[float]) -> Array:
    """Turn scores into logits, which stay finite."""
    clipped = np.clip(scores, SUREST, 1 - SUREST)
    return np.log(clipped) - np.log1p(-clipped)


def probabilities(logits: Array) -> Array:
    """Turn logits into scores. That is in fp64, since in fp32 all logits above 17 would tie at 1."""
    if np.isnan(logits).any():
        raise ModelError(
            "The model gave NaN for a score: its weights are damaged, or its training diverged. Use another "
            "copy of it, or train it again with a lower --learning_rate."
        )
    return np.exp(-np.logaddexp(0, -logits.astype(np.float64)))
