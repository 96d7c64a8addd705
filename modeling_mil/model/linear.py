"""Scoring under a linear head, in numpy. Only the encoder differs between torch and ONNX Runtime."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Encoding

from .bag_input import encodable
from .correction import Array, Correction
from .errors import ModelError
from .highlights import find_highlights
from .prediction import BagScores, TextScores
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


class Reading(NamedTuple):
    """A long text is offensive if any part is, so the window with the highest logit stands for it."""

    encoding: Encoding
    places: Sequence[int]  # of that window's tokens
    window: Window
    vector: Array
    logits: Array  # the overall one, then each category's highest over all the windows
    token_logits: Array | None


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

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]:
        return [*map(self.bag_scores, each_once(bags, lambda texts: self.score_texts(texts, highlights)))]

    def score_texts(self, texts: list[str], highlights: bool = False) -> list[TextScores]:
        if highlights and not self.encoder.gives_states:
            raise ModelError(NO_HIGHLIGHTS)
        readings, names = list(self.read(texts, highlights)), self.settings.category_thresholds
        rows = probabilities(np.array([reading.logits for reading in readings])).tolist()
        scored = []
        for text, reading, (score, *categories) in zip(texts, readings, rows, strict=True):
            found = None
            if (own := reading.token_logits) is not None:
                found = find_highlights(self.settings, text, reading.encoding, reading.places, own, score)
            scored.append(
                TextScores(score, dict(zip(names, categories, strict=True)) if names else None, found)
            )
        return scored

    def token_ids(self, texts: list[str]) -> list[list[int]]:
        return [own.ids for own in self.tokenize([encodable(text) for text in texts])]

    def logits_alone(self, tokens: list[int]) -> Array:
        around = self.tokenize([""])[0].ids
        return self._encode([(*around[:1], token, *around[1:]) for token in tokens], False)[1][:, 0]

    def bag_scores(self, texts: list[TextScores]) -> BagScores:
        """The maximum, or noisy-or's 1 − Π (1 − p)."""
        scores = [text.score for text in texts]
        if self.settings.takes_worst_message or max(scores) == 1:
            return BagScores(max(scores), texts)
        return BagScores(float(-np.expm1(np.log1p(np.negative(scores)).sum())), texts)

    def read(self, texts: list[str], with_tokens: bool = False) -> Iterator[Reading]:
        encodings = self.tokenize([encodable(text) for text in texts])
        rows: dict[Window, int] = {}  # a window that comes twice is encoded once
        of_texts = [
            [(rows.setdefault(window, len(rows)), places) for places, window in self._windows(encoding)]
            for encoding in encodings
        ]
        windows = list(rows)
        vectors, logits, token_logits = self._encode(windows, with_tokens)
        for encoding, own in zip(encodings, of_texts, strict=True):
            row, places = own[0] if len(own) == 1 else max(own, key=lambda found: logits[found[0], 0])
            highest = logits[row] if len(own) == 1 else logits[[row for row, _ in own]].max(0)
            yield Reading(encoding, places, windows[row], vectors[row], highest, token_logits.get(row))

    def _windows(self, encoding: Encoding) -> list[tuple[Sequence[int], Window]]:
        ids = encoding.ids or [0]
        if len(ids) <= self.settings.window:
            return [(range(len(ids)), tuple(ids))]
        return [
            (own, tuple(ids[place] for place in own)) for own in window_places(len(ids), self.settings.window)
        ]

    def _encode(self, windows: list[Window], with_tokens: bool) -> tuple[Array, Array, dict[int, Array]]:
        vectors = np.empty((len(windows), self.weight.shape[1]), np.float32)
        logits = np.empty((len(windows), len(self.weight)))
        token_logits: dict[int, Array] = {}
        for indices, tokens, lengths, own, states in self.encoder.passes(windows, with_tokens):
            vectors[indices] = own
            logits[indices] = (
                np.einsum("wd,ld->wl", own, self.weight) + self.bias
            )  # unlike @, alike in any batch
            if self.correction:
                logits[indices, 0] += self.correction_weight * self.correction.of_windows(
                    logits[indices, 0], own, tokens, lengths
                )
            if states is not None:
                of_tokens = states @ self.weight[0] + self.bias[0]
                if self.correction:
                    of_tokens += self.correction_weight * self.correction.of_tokens(states, tokens, lengths)
                token_logits.update(zip(indices, np.split(of_tokens, lengths.cumsum()[:-1]), strict=True))
        return vectors, logits, token_logits
