"""Scoring a repeated text once across a whole file."""

from collections import OrderedDict
from collections.abc import Callable

from ..model.linear import LinearBackend
from ..model.prediction import BagScores, TextScores
from ..model.scoring import each_once

MOST_TEXTS, LONGEST = 50_000, 300  # longer texts seldom repeat, and would unbound the memory
ScoreTexts = Callable[[list[str], bool], list[TextScores]]


class Remembering:
    """A back end that keeps the scores of the texts that it met most lately.

    It asks `score_texts` for the others, which is by default `backend`'s own.
    """

    def __init__(self, backend: LinearBackend, score_texts: ScoreTexts | None = None) -> None:
        self.backend, self.score_texts = backend, score_texts or backend.score_texts
        self.gives_highlights, self.count_tokens = backend.gives_highlights, backend.count_tokens
        self._known: OrderedDict[tuple[str, bool], TextScores] = OrderedDict()

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]:
        return [
            *map(self.backend.bag_scores, each_once(bags, lambda texts: self._recalled(texts, highlights)))
        ]

    def _recalled(self, texts: list[str], highlights: bool) -> list[TextScores]:
        found = {text: self._known.pop((text, highlights), None) for text in texts}
        if new := [text for text, scores in found.items() if scores is None]:
            found.update(zip(new, self.score_texts(new, highlights), strict=True))
        scored = {text: scores for text, scores in found.items() if scores}
        self._known.update(((text, highlights), own) for text, own in scored.items() if len(text) <= LONGEST)
        while len(self._known) > MOST_TEXTS:
            self._known.popitem(last=False)
        return [scored[text] for text in texts]
