"""Scoring under a linear head, in numpy. Only the encoder differs between torch and ONNX Runtime."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Encoding

from .bag_input import encodable
from .correction import Array, Correction, Terms, Words, guarded, products
from .errors import ModelError
from .highlights import find_highlights
from .prediction import BagScores, Highlight, TextScores
from .scoring import NO_HIGHLIGHTS, each_once, probabilities
from .settings import Settings
from .windows import window_places

Window = tuple[int, ...]


class Pass(NamedTuple):
    """Some windows, encoded."""

    indices: list[int]
    tokens: Array  # end to end
    lengths: Array
    vectors: Array  # [windows, width]
    states: Array | None  # [tokens, width]

    @staticmethod
    def inputs(windows: Sequence[Window], indices: list[int]) -> tuple[Array, Array]:
        chosen = [windows[index] for index in indices]
        return np.fromiter(chain(*chosen), np.int64), np.array([len(window) for window in chosen])


class Encoder(Protocol):
    @property
    def gives_states(self) -> bool: ...

    def passes(self, windows: Sequence[Window], with_states: bool) -> Iterable[Pass]: ...


class Windows(NamedTuple):
    """Some texts' windows. One that comes twice is encoded once."""

    encodings: list[Encoding]
    distinct: dict[Window, int]  # with its row
    of_texts: list[list[tuple[int, Sequence[int]]]]  # each window's row, and the places of its tokens

    def highest(self, values: Array) -> Array:
        """From a value for each row, to each text's highest."""
        listed = values.tolist()
        return np.array([max(listed[row] for row, _ in own) for own in self.of_texts], values.dtype)

    def rows_of(self, texts: Array) -> Array:
        """From a mask of texts, to one of rows."""
        rows = np.zeros(len(self.distinct), bool)
        rows[[row for place in np.flatnonzero(texts) for row, _ in self.of_texts[place]]] = True
        return rows


class Reading(NamedTuple):
    """A long text is offensive if any part is, so the window with the highest logit stands for it."""

    encoding: Encoding
    places: Sequence[int]  # of that window's tokens
    window: Window
    vector: Array
    logits: Array  # the overall one, then each category's highest over all the windows
    token_logits: Array | None  # [tokens, logits]


@dataclass
class LinearBackend:
    """`tensors` are the model's, without the encoder's and without the prefix `head.`."""

    settings: Settings
    tokenize: Callable[[list[str]], list[Encoding]]
    encoder: Encoder
    tensors: Mapping[str, Array]

    def __post_init__(self) -> None:
        tensors, self.correction = self.tensors, None
        weight = tensors["classifier.weight"][:1]
        if "correction.weight" in tensors:
            self.correction = Correction(*(tensors[f"correction.{name}"] for name in Correction._fields))
            weight, self.correction_weight = weight[:, :-1], weight[0, -1]
        self.weight = np.vstack([weight, *tensors.get("categories.weight", [])])
        self.bias = np.hstack([tensors["classifier.bias"][:1], *tensors.get("categories.bias", [])])
        self.reason_words = None
        if self.settings.reasons:
            self.reason_words = Words(*(tensors[f"reason_words.{name}"] for name in Words._fields))

    @property
    def gives_highlights(self) -> bool:
        return self.encoder.gives_states

    def count_tokens(self, text: str) -> int:
        return len(self.tokenize([text])[0])

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]:
        return [*map(self.bag_scores, each_once(bags, lambda texts: self.score_texts(texts, highlights)))]

    def score_texts(self, texts: list[str], highlights: bool = False) -> list[TextScores]:
        if highlights and not self.gives_highlights:
            raise ModelError(NO_HIGHLIGHTS)
        return self.text_scores(texts, list(self.read(texts, highlights)))

    def text_scores(self, texts: list[str], readings: list[Reading]) -> list[TextScores]:
        names, scored = self.settings.category_thresholds, []
        rows = probabilities(np.array([reading.logits for reading in readings])).tolist()
        for text, reading, row in zip(texts, readings, rows, strict=True):
            categories = dict(zip(names, row[1:], strict=True)) if names else None
            scored.append(TextScores(row[0], categories, self._highlights(text, reading, row)))
        return scored

    def bag_scores(self, texts: list[TextScores]) -> BagScores:
        """The maximum, or noisy-or's 1 − Π (1 − p)."""
        scores = [text.score for text in texts]
        if self.settings.takes_worst_message or max(scores) == 1:
            return BagScores(max(scores), texts)
        return BagScores(float(-np.expm1(np.log1p(np.negative(scores)).sum())), texts)

    def read(self, texts: list[str], with_tokens: bool = False) -> Iterator[Reading]:
        windows = self.windows_of(texts)
        return self.readings(windows, self.encoder.passes(list(windows.distinct), with_tokens), with_tokens)

    def windows_of(self, texts: list[str]) -> Windows:
        encodings, distinct = self.tokenize([encodable(text) for text in texts]), dict[Window, int]()
        of_texts = [
            [(distinct.setdefault(window, len(distinct)), places) for places, window in self._windows(own)]
            for own in encodings
        ]
        return Windows(encodings, distinct, of_texts)

    def readings(self, windows: Windows, passes: Iterable[Pass], with_tokens: bool) -> Iterator[Reading]:
        """Of each text that has a window in `passes`."""
        distinct = list(windows.distinct)
        vectors = np.empty((len(distinct), self.weight.shape[1]), np.float32)
        logits = np.full((len(distinct), len(self.weight)), -np.inf)
        token_logits: dict[int, Array] = {}
        for encoded in passes:
            vectors[encoded.indices] = encoded.vectors
            logits[encoded.indices], of_tokens = self._logits(encoded, with_tokens)
            if of_tokens is not None:
                of_windows = np.split(of_tokens, encoded.lengths.cumsum()[:-1])
                token_logits.update(zip(encoded.indices, of_windows, strict=True))
        is_unread = (logits[:, 0] == -np.inf).tolist()
        for encoding, own in zip(windows.encodings, windows.of_texts, strict=True):
            row, places = own[0] if len(own) == 1 else max(own, key=lambda found: logits[found[0], 0])
            if not is_unread[row]:
                highest = logits[row] if len(own) == 1 else logits[[row for row, _ in own]].max(0)
                yield Reading(encoding, places, distinct[row], vectors[row], highest, token_logits.get(row))

    def _highlights(self, text: str, reading: Reading, scores: list[float]) -> list[Highlight] | None:
        """Of the overall score if that passes. Else of a learned reason that does, if there is one."""
        if reading.token_logits is None:
            return None
        settings = self.settings
        passing = [0] * (scores[0] >= settings.instance_threshold) + [
            column
            for column, (name, threshold) in enumerate(settings.category_thresholds.items(), 1)
            if name in settings.reasons and scores[column] >= threshold
        ]
        logits = reading.token_logits[:, passing[0] if passing else 0]
        return find_highlights(
            text, reading.encoding, reading.places, logits, settings.highlight_margin, bool(passing)
        )

    def _windows(self, encoding: Encoding) -> list[tuple[Sequence[int], Window]]:
        ids = encoding.ids or [0]
        if len(ids) <= self.settings.window:
            return [(range(len(ids)), tuple(ids))]
        return [
            (own, tuple(ids[place] for place in own))
            for own in window_places(len(ids), self.settings.window, self.settings.marks_ends)
        ]

    def _logits(self, encoded: Pass, with_tokens: bool) -> tuple[Array, Array | None]:
        """Each window's logits, and each token's."""
        vectors, states = encoded.vectors, encoded.states if with_tokens else None
        logits = (products(vectors, self.weight) + self.bias).astype(np.float64)
        of_tokens = None if states is None else products(states, self.weight) + self.bias
        if self.correction or self.reason_words:
            found = Terms.of(encoded.tokens, encoded.lengths, self.settings.marks_ends)
        if self.reason_words:
            logits[:, 1:] += self.reason_words.of_windows(found)
            if of_tokens is not None:
                of_tokens[:, 1:] += self.reason_words.of_tokens(found)
        if self.correction:
            changes = self.correction.of_windows(logits[:, 0], vectors, found)
            logits[:, 0] += self.correction_weight * guarded(changes, logits[:, 1:], self.settings)
            if states is not None and of_tokens is not None:
                of_tokens[:, 0] += self.correction_weight * self.correction.of_tokens(states, found)
        if (column := self.settings.severe_column) is not None:
            logits[:, 0] = np.maximum(logits[:, 0], logits[:, 1 + column] + self.settings.severe_lift)
        return logits, of_tokens
