"""What scoring gives. The records are plain dicts, which may gain keys and never lose one."""

from typing import NamedTuple, NotRequired, TypedDict


class Highlight(TypedDict):
    """Characters of the text as it was given."""

    start: int
    end: int
    score: float


class Message(TypedDict):
    text: str
    score: float
    flagged: bool
    flagged_by: NotRequired[list[str]]  # "score", "category:NAME" or "phrase:PHRASE"
    categories: NotRequired[dict[str, float]]
    category_flags: NotRequired[list[str]]  # those that reach their own thresholds
    highlights: NotRequired[list[Highlight]]
    screened: NotRequired[bool]  # the score is the screen's guess, and the encoder never read the text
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
    id: str
    score: float
    flagged: bool
    instances: list[Message]
    model_policy: ModelPolicy
    model: NotRequired[str]  # the fingerprint, from a scorer of `load()`


class TextScores(NamedTuple):
    """What a back end says of one text, before any threshold."""

    score: float
    categories: dict[str, float] | None = None
    highlights: list[Highlight] | None = None
    screened: bool = False


class BagScores(NamedTuple):
    score: float
    texts: list[TextScores]
