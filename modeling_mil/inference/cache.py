"""Scoring a repeated text once across many batches."""

from collections import OrderedDict
from typing import Any

from ..model.prediction import TextScores
from ..model.scoring import TextScorer

MOST_TEXTS = 50_000
LONGEST = 300  # characters; longer texts seldom repeat, and would unbound the memory


class KnownScores(dict[str, Any]):
    """Answers for the texts whose scores were added to it, and for no others."""

    def add(self, texts: list[str], scores: TextScores) -> None:
        """Keep these texts' scores."""
        self.update(zip(texts, scores.rows(), strict=True))

    def score_texts(self, texts: list[str], highlights: bool) -> TextScores:
        """Give the scores that were kept for these texts."""
        return TextScores.of_rows([self[text] for text in texts])


class Cache:
    """Keeps the scores of the texts that it met most lately, and asks `scorer` for the others."""

    def __init__(self, scorer: TextScorer) -> None:
        self.scorer = scorer
        # By whether they have highlights.
        self._recent: dict[bool, OrderedDict[str, Any]] = {False: OrderedDict(), True: OrderedDict()}

    def score_texts(self, texts: list[str], highlights: bool) -> TextScores:
        """Score the texts, and ask the scorer only about the new ones."""
        recent = self._recent[highlights]
        known = KnownScores({text: recent.pop(text, None) for text in texts})
        if new := [text for text, row in known.items() if row is None]:
            known.add(new, self.scorer.score_texts(new, highlights))
        recent.update({text: row for text, row in known.items() if len(text) <= LONGEST})
        while len(recent) > MOST_TEXTS:
            recent.popitem(last=False)
        return known.score_texts(texts, highlights)
