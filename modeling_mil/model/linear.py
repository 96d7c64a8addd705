"""The stages that score a text under a linear head, in numpy: tokens, encoder, head and correction.

Only the encoder differs between torch and ONNX Runtime.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Encoding

from .bag_input import encodable
from .correction import Array, Correction, Terms, Words, corrected, products, with_severe_floor
from .errors import ModelError
from .highlights import find_highlights
from .prediction import BagScores, Highlight, TextScores
from .scoring import NO_HIGHLIGHTS, fused_scores, probabilities
from .settings import Settings
from .windows import Window, Windows

Tokenize = Callable[[list[str], bool], list[Encoding]]  # the second argument asks for offsets


class Pass(NamedTuple):
    """Some windows, encoded."""

    indices: list[int]
    tokens: Array  # end to end
    lengths: Array
    vectors: Array  # [windows, width]
    states: Array | None  # [tokens, width]

    @staticmethod
    def inputs(windows: Sequence[Window], indices: Iterable[int]) -> tuple[Array, Array]:
        """Lay those windows' tokens end to end, and give their lengths."""
        chosen = [windows[index] for index in indices]
        return np.fromiter(chain.from_iterable(chosen), np.int64), np.array([*map(len, chosen)])


class Encoder(Protocol):
    """An encoder in torch or in ONNX Runtime, as scoring sees it."""

    @property
    def gives_states(self) -> bool:
        """Whether it can give each token's vector."""

    def passes(self, windows: Sequence[Window], with_states: bool) -> Iterable[Pass]:
        """Encode the windows, some at a time."""


class Embeddings(NamedTuple):
    """What the model made of some texts. A long text's highest-scoring window stands for it."""

    logits: Array  # [texts, 1 + categories]; a category's is its highest over all the windows
    vectors: Array  # [texts, width]
    windows: list[Window]


class LinearHead:
    """All that follows the encoder. `tensors` are named as an export names them."""

    def __init__(self, settings: Settings, tensors: Mapping[str, Array]) -> None:
        self.settings = settings
        self.tensors = tensors
        self.correction = None
        self.reason_words = None
        overall = tensors["classifier.weight"][:1]
        if "correction.weight" in tensors:
            self.correction = Correction(*(tensors[f"correction.{name}"] for name in Correction._fields))
            self.correction_weight = overall[0, -1]
            overall = overall[:, :-1]
        if settings.reasons:
            self.reason_words = Words(*(tensors[f"reason_words.{name}"] for name in Words._fields))
        self.weight = np.vstack([overall, *tensors.get("categories.weight", [])])
        self.bias = np.hstack([tensors["classifier.bias"][:1], *tensors.get("categories.bias", [])])

    def logits(self, vectors: Array, tokens: Array, lengths: Array) -> Array:
        """Give each window's overall logit, and then its categories'."""
        logits = (products(vectors, self.weight) + self.bias).astype(np.float64)
        if self.correction or self.reason_words:
            terms = Terms.of(tokens, lengths, self.settings.marks_ends)
        if self.reason_words:
            logits[:, 1:] += self.reason_words.of_windows(terms)
        if self.correction:
            changes = self.correction.of_windows(vectors, terms)
            change = corrected(logits[:, 0], changes, self.correction, logits[:, 1:], self.settings)
            logits[:, 0] += self.correction_weight * change
        logits[:, 0] = with_severe_floor(logits[:, 0], logits[:, 1:], self.settings)
        return logits

    def token_logits(self, states: Array, tokens: Array, lengths: Array) -> Array:
        """Give each token's own logits. Their mean is the window's, before any floor."""
        logits = products(states, self.weight) + self.bias
        if self.correction or self.reason_words:
            terms = Terms.of(tokens, lengths, self.settings.marks_ends)
        if self.reason_words:
            logits[:, 1:] += self.reason_words.of_tokens(terms)
        if self.correction:
            logits[:, 0] += self.correction_weight * self.correction.of_tokens(states, terms)
        return logits


@dataclass(frozen=True)
class LinearBackend:
    """Scores each text alone, and fuses the scores of a bag afterwards."""

    tokenize: Tokenize
    encoder: Encoder
    head: LinearHead

    @property
    def gives_highlights(self) -> bool:
        """Whether it can mark the words that made a score."""
        return self.encoder.gives_states

    def count_tokens(self, text: str) -> int:
        """Count the tokens that the model makes of a text."""
        return len(self.tokenize([text], False)[0])

    def scores(self, bags: list[list[str]], highlights: bool) -> BagScores:
        """Score the bags and their texts."""
        return fused_scores(self, self.head.settings, bags, highlights)

    def embed(self, texts: list[str]) -> Embeddings:
        """Give what the encoder and the head make of each text."""
        windows = self._windows(self.tokenize([*map(encodable, texts)], False))
        vectors, logits, _ = self._encoded(windows.distinct, with_tokens=False)
        rows = windows.rows[windows.top(logits[:, 0])]
        return Embeddings(windows.highest(logits), vectors[rows], [windows.distinct[row] for row in rows])

    def score_texts(self, texts: list[str], highlights: bool = False) -> TextScores:
        """Score each text alone."""
        if highlights and not self.gives_highlights:
            raise ModelError(NO_HIGHLIGHTS)
        encodings = self.tokenize([*map(encodable, texts)], highlights)
        windows = self._windows(encodings)
        _, logits, token_logits = self._encoded(windows.distinct, highlights)
        scores = probabilities(windows.highest(logits))
        if not highlights:
            return TextScores(scores)
        top = windows.top(logits[:, 0])
        found = [
            self._highlights(text, encoding, windows.places[window], token_logits[windows.rows[window]], row)
            for text, encoding, window, row in zip(texts, encodings, top, scores.tolist(), strict=True)
        ]
        return TextScores(scores, found)

    def _windows(self, encodings: list[Encoding]) -> Windows:
        settings = self.head.settings
        return Windows.of([encoding.ids for encoding in encodings], settings.window, settings.marks_ends)

    def _encoded(self, windows: list[Window], with_tokens: bool) -> tuple[Array, Array, dict[int, Array]]:
        """Give each window's vector and logits, and if asked, its tokens' logits."""
        vectors = np.empty((len(windows), self.head.weight.shape[1]), np.float32)
        logits = np.empty((len(windows), len(self.head.weight)))
        token_logits: dict[int, Array] = {}
        for encoded in self.encoder.passes(windows, with_tokens) if windows else ():
            vectors[encoded.indices] = encoded.vectors
            logits[encoded.indices] = self.head.logits(encoded.vectors, encoded.tokens, encoded.lengths)
            if encoded.states is not None:
                of_tokens = self.head.token_logits(encoded.states, encoded.tokens, encoded.lengths)
                of_windows = np.split(of_tokens, encoded.lengths.cumsum()[:-1])
                token_logits.update(zip(encoded.indices, of_windows, strict=True))
        return vectors, logits, token_logits

    def _highlights(
        self, text: str, encoding: Encoding, places: Sequence[int], token_logits: Array, scores: list[float]
    ) -> list[Highlight]:
        """Mark the words of the overall score if that passes, or else of a learned reason that does."""
        settings = self.head.settings
        passing = [
            column
            for column, (name, threshold) in enumerate(settings.category_thresholds.items(), 1)
            if name in settings.reasons and scores[column] >= threshold
        ]
        if scores[0] >= settings.instance_threshold:
            passing = [0]
        logits = token_logits[:, passing[0] if passing else 0]
        return find_highlights(text, encoding, places, logits, settings.highlight_margin, bool(passing))
