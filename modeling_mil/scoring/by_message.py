"""Back ends that score each message alone, and a conversation from its messages' scores."""

from typing import Protocol

from ..model.correction import Array
from ..model.linear import LinearBackend
from ..model.prediction import BagScores, TextScores
from ..model.scoring import Backend


class ByMessage(Protocol):
    def score_texts(self, texts: list[str], highlights: bool) -> list[TextScores]: ...

    def bag_scores(self, texts: list[TextScores]) -> BagScores: ...

    def token_ids(self, texts: list[str]) -> list[list[int]]: ...

    def logits_alone(self, tokens: list[int]) -> Array:
        """The overall logit of each token, as a text of its own."""
        ...


def by_message(backend: Backend) -> ByMessage | None:
    """None if the head needs more of a message than its score."""
    if isinstance(backend, LinearBackend):
        return backend
    from .with_torch import pooled_scores

    return pooled_scores(backend)
