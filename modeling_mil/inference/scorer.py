"""What `load()` gives. Callers ask it for what they need, and never look at its back end."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np

from ..errors import InputError
from ..model.bag_input import BagInput, MadeUpId, column_of, encodable, text_of
from ..model.correction import Array
from ..model.flags import Policy
from ..model.linear import Embeddings, LinearBackend, LinearHead
from ..model.prediction import BagScores, Message, Prediction, TextScores
from ..model.scoring import (
    BATCH_SIZE,
    MOST_TEXTS,
    Backend,
    TextScorer,
    fused_scores,
    prediction_records,
    score_bags,
)
from ..model.settings import Settings
from .model_files import ModelFiles

NO_ID = MadeUpId(0)


@dataclass(frozen=True)
class Scorer:
    """Scores messages and conversations. It pickles as the way to load it again, and not as its weights."""

    computes: str  # the precision and the back end, in words
    fingerprint: str  # it names the model, and each prediction carries it
    settings: Settings = field(repr=False)
    policy: Policy = field(repr=False)
    files: ModelFiles = field(repr=False)
    batches_at_once: int = field(repr=False)  # that it can score side by side with any gain
    _backend: Backend = field(repr=False)
    _reload: Callable[[], "Scorer"] = field(repr=False)
    _wrapper: TextScorer | None = field(default=None, repr=False)

    @overload
    def score(self, texts: str | Mapping[str, Any], highlights: bool = False) -> Message: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, texts: Iterable[Any], highlights: bool = False) -> list[Message]: ...
    def score(self, texts: Any, highlights: bool = False) -> Message | list[Message]:
        """Give a message record for a text or a chat's message, or a list of them for several.

        Each text is scored alone. A missing text is a blank one.
        """
        if isinstance(texts, str | Mapping) or not isinstance(texts, Iterable):
            return self.score([text_of(texts)], highlights)[0]
        listed = column_of(texts)
        messages = []
        for start in range(0, len(listed), MOST_TEXTS):
            batch = listed[start : start + MOST_TEXTS]
            shown = [[self.policy.shown(text)] for text in batch]
            messages += self._messages(batch, shown, self._score_bags(shown, highlights))
        return messages

    def score_batch(self, texts: Iterable[Any]) -> dict[str, Array]:
        """Score a column of texts, and give an array each for `score`, `flagged` and every category.

        It suits `pandas.DataFrame.assign`, Polars and `Dataset.map`. A missing text is a blank one.
        """
        if isinstance(texts, str) or not isinstance(texts, Iterable):
            raise InputError("score_batch takes a list or a column of texts. For one text, call score(text).")
        listed = column_of(texts)
        names = ["score", *self.settings.category_thresholds]
        columns = np.zeros((len(names), len(listed)))
        flags = np.zeros(len(listed), bool)
        lowest = self.policy.lowest_flagged_score(self.settings.model_policy())
        for start in range(0, len(listed), MOST_TEXTS):
            batch = listed[start : start + MOST_TEXTS]
            shown = [[self.policy.shown(text)] for text in batch]
            scored = self._score_bags(shown, False)
            scores = scored.texts.with_blanks(text for [text] in shown).scores
            columns[:, start : start + len(batch)] = scores.T
            # The policy reads records, so they are made only for the few texts that it might flag.
            rows = np.flatnonzero(scores[:, 0] >= lowest)
            chosen = BagScores(scored.bags[rows], scored.texts.take(rows))
            messages = self._messages([batch[row] for row in rows], [shown[row] for row in rows], chosen)
            flags[start + rows] = [message["flagged"] for message in messages]
        return {"score": columns[0], "flagged": flags} | dict(zip(names, columns, strict=True))

    def predict(
        self, bags: Iterable[BagInput], batch_size: int = BATCH_SIZE, *, highlights: bool = False
    ) -> list[Prediction]:
        """Give a prediction record per conversation.

        A conversation is a list of texts, a list of a chat's messages with `role` and `content`, or a record
        with `texts`.
        """
        scored = score_bags(self._score_bags, self.settings, bags, batch_size, highlights, self.policy)
        predictions = list(scored)
        for prediction in predictions:
            prediction["model"] = self.fingerprint
        return predictions

    @property
    def threshold(self) -> float:
        """The score from which a message is flagged: the policy's, or else the model's own."""
        return self.policy.threshold or self.settings.instance_threshold

    @property
    def gives_highlights(self) -> bool:
        """Whether the model can mark the words that made a score."""
        return self._backend.gives_highlights

    @property
    def scores_texts_alone(self) -> bool:
        """Whether a text's score is the same in any conversation. The methods from here on need that."""
        return isinstance(self._backend, LinearBackend)

    def count_tokens(self, text: str) -> int:
        """Count the tokens that the model makes of a text."""
        return self._backend.count_tokens(encodable(text))

    def score_texts(self, texts: list[str], highlights: bool = False) -> TextScores:
        """Give the model's own scores, before any policy."""
        return (self._wrapper or self._linear).score_texts(texts, highlights)

    def through(self, wrapper: TextScorer) -> "Scorer":
        """Give a scorer that asks `wrapper` for its texts' scores. A cache and a screen are such wrappers."""
        return replace(self, _wrapper=wrapper)

    def embed(self, texts: list[str]) -> Embeddings:
        """Give each text's logits, vector and tokens, which a correction or a screen is fitted on."""
        return self._linear.embed(texts)

    @property
    def head(self) -> LinearHead:
        """All that follows the encoder."""
        return self._linear.head

    def with_policy(self, policy: Policy) -> "Scorer":
        """Give the same model under another policy."""
        return replace(self, policy=policy)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._reload, self.fingerprint, self.policy)

    @property
    def _linear(self) -> LinearBackend:
        assert isinstance(self._backend, LinearBackend)
        return self._backend

    def _score_bags(self, bags: list[list[str]], highlights: bool) -> BagScores:
        if self._wrapper:
            return fused_scores(self._wrapper, self.settings, bags, highlights)
        return self._backend.scores(bags, highlights)

    def _messages(self, texts: list[str], shown: list[list[str]], scores: BagScores) -> list[Message]:
        bags = ({"id": NO_ID, "texts": [text]} for text in texts)
        predictions = prediction_records(self.settings, bags, shown, scores, self.policy)
        return [prediction["instances"][0] for prediction in predictions]


def _unpickled(reload: Callable[[], Scorer], fingerprint: str, policy: Policy) -> Scorer:
    scorer = reload()
    if scorer.fingerprint != fingerprint:
        raise InputError(
            f"This scorer was pickled with the model {fingerprint}, and its name now gives "
            f"{scorer.fingerprint}. Load it anew, or put that model back."
        )
    return scorer.with_policy(policy)
