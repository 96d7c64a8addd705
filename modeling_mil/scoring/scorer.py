"""What `load()` gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import overload

from ..model.bag_input import BagInput, encodable
from ..model.flags import Policy
from ..model.linear import LinearBackend
from ..model.prediction import Message, Prediction
from ..model.scoring import BATCH_SIZE, MOST_TEXTS, Backend, score_bags
from ..model.settings import Settings
from .onnx_encoder import OnnxEncoder
from .stored import Stored


@dataclass(frozen=True)
class Scorer:
    """Scores messages and conversations. `fingerprint` names the model, and each prediction carries it."""

    backend: Backend = field(repr=False)
    computes: str  # the precision and the back end, in words
    fingerprint: str
    stored: Stored = field(repr=False)
    policy: Policy = field(repr=False)
    linear: LinearBackend | None = field(repr=False)  # the back end, if it scores each message alone
    onnx: OnnxEncoder | None = field(repr=False)  # and its encoder, if that is compiled

    @property
    def settings(self) -> Settings:
        return self.stored.settings

    @property
    def gives_highlights(self) -> bool:
        return self.backend.gives_highlights

    def count_tokens(self, text: str) -> int:
        return self.backend.count_tokens(encodable(text))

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
        predictions = list(score_bags(self.backend, self.settings, bags, batch_size, highlights, self.policy))
        for prediction in predictions:
            prediction["model"] = self.fingerprint
        return predictions
