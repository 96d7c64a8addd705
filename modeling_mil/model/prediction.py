"""What scoring gives. The records are plain dicts, which may gain keys and never lose one."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray


class Highlight(TypedDict):
    """Characters of the text as it was given."""

    start: int
    end: int
    score: float


class Message(TypedDict):
    """What a model says of one message."""

    text: str
    score: float
    flagged: bool
    flagged_by: list[str]  # "score", "category:NAME" or "phrase:PHRASE"
    categories: NotRequired[dict[str, float]]
    category_flags: NotRequired[list[str]]  # those that reach their own thresholds
    highlights: NotRequired[list[Highlight]]
    screened: NotRequired[bool]  # the score is the screen's guess, and the full model never read the text
    context: NotRequired[bool]  # it is there for reviewers, and was not scored
    id: NotRequired[str | None]
    author: NotRequired[str | None]
    time: NotRequired[str | None]
    start: NotRequired[int]
    end: NotRequired[int]


class ModelPolicy(TypedDict):
    """The model's own thresholds. With them, a saved prediction can be flagged anew."""

    threshold: float
    bag_threshold: float
    consistent_flags: bool


class Prediction(TypedDict):
    """What a model says of one conversation."""

    id: str
    score: float
    flagged: bool
    instances: list[Message]
    model_policy: ModelPolicy
    threshold: NotRequired[float]  # from which its messages were flagged, by the policy or by the model
    model: NotRequired[str]  # the fingerprint, from a scorer of `load()`


TextRow = tuple[tuple[float, ...], list[Highlight] | None, bool | None]  # one text's part of `TextScores`


class TextScores(NamedTuple):
    """What a back end says of some texts, before any threshold."""

    scores: NDArray[Any]  # [texts, 1 + categories]: the overall score, and then each category's
    highlights: list[list[Highlight]] | None = None
    screened: NDArray[Any] | None = None

    @classmethod
    def of_rows(cls, rows: Sequence[TextRow]) -> "TextScores":
        """Put single texts' scores together. They all have the same fields."""
        scores, highlights, screened = zip(*rows, strict=True)
        return cls(
            np.array(scores),
            None if highlights[0] is None else list(highlights),
            None if screened[0] is None else np.array(screened),
        )

    def rows(self) -> list[TextRow]:
        """Take the scores apart by text, as a cache keeps them."""
        screened = repeat(None) if self.screened is None else self.screened.tolist()
        highlights = self.highlights or repeat(None)
        return list(zip(map(tuple, self.scores.tolist()), highlights, screened, strict=False))

    def take(self, rows: Sequence[int] | NDArray[Any]) -> "TextScores":
        """Give the scores of those texts, in that order."""
        return TextScores(
            self.scores[rows],
            None if self.highlights is None else [self.highlights[row] for row in rows],
            None if self.screened is None else self.screened[rows],
        )

    def with_blanks(self, texts: Iterable[str]) -> "TextScores":
        """Give each blank text a score of 0. It keeps its place."""
        has_words = np.array([bool(text) and not text.isspace() for text in texts], bool)
        return self._replace(scores=self.scores * has_words[:, None])


class BagScores(NamedTuple):
    """What a back end says of some bags and their texts, before any threshold."""

    bags: NDArray[Any]
    texts: TextScores  # bag after bag
