"""Scoring a repeated text once across a whole file."""

from collections import OrderedDict

from ..model.prediction import BagScores, TextScores
from ..model.scoring import each_once
from .by_message import ByMessage

MOST_TEXTS, LONGEST = 50_000, 300  # longer texts seldom repeat, and would unbound the memory


class Remembering:
    """A back end that keeps the scores of the texts that it met most lately."""

    def __init__(self, backend: ByMessage) -> None:
        self.backend = backend
        self._known: OrderedDict[tuple[str, bool], TextScores] = OrderedDict()

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]:
        return [
            *map(self.backend.bag_scores, each_once(bags, lambda texts: self.score_texts(texts, highlights)))
        ]

    def score_texts(self, texts: list[str], highlights: bool) -> list[TextScores]:
        found = {text: self._known.pop((text, highlights), None) for text in texts}
        if new := [text for text, scores in found.items() if scores is None]:
            found.update(zip(new, self.backend.score_texts(new, highlights), strict=True))
        scored = {text: scores for text, scores in found.items() if scores}
        self._known.update(((text, highlights), own) for text, own in scored.items() if len(text) <= LONGEST)
        while len(self._known) > MOST_TEXTS:
            self._known.popitem(last=False)
        return [scored[text] for text in texts]
