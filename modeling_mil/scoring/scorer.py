"""What `load()` gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import overload

from ..model.bag_input import BagInput
from ..model.linear import LinearBackend
from ..model.prediction import Message, Prediction
from ..model.scoring import BATCH_SIZE, MOST_TEXTS, Backend, score_bags
from ..model.settings import Settings


@dataclass(frozen=True)
class Scorer:
    """Scores messages and conversations. `fingerprint` names the model, and each prediction carries it."""

    backend: Backend = field(repr=False)
    computes: str  # the precision and the back end, in words
    settings: Settings = field(repr=False)
    fingerprint: str

    @property
    def gives_highlights(self) -> bool:
        return isinstance(self.backend, LinearBackend) and self.backend.encoder.gives_states

    @overload
    def score(self, texts: str, highlights: bool = False) -> Message: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, texts: Iterable[str], highlights: bool = False) -> list[Message]: ...
    def score(self, texts: str | Iterable[str], highlights: bool = False) -> Message | list[Message]:
        """A message record for a text, or a list of them for several. Each text is scored alone."""
        if isinstance(texts, str):
            return self.score([texts], highlights)[0]
        predictions = self.predict(([text] for text in texts), MOST_TEXTS, highlights=highlights)
        return [prediction["instances"][0] for prediction in predictions]

    def predict(
        self, bags: Iterable[BagInput], batch_size: int = BATCH_SIZE, *, highlights: bool = False
    ) -> list[Prediction]:
        """A prediction record per conversation, which is a list of texts or a record with `texts`."""
        predictions = list(score_bags(self.backend, self.settings, bags, batch_size, highlights))
        for prediction in predictions:
            prediction["model"] = self.fingerprint
        return predictions
