"""What `mil adapt` adds to a frozen model's logit.

    z ← z + max(δ, −room(z)),    δ = b + w · h + Σ_t u[term_t] / √n

h is the window's vector, and n its number of tokens. A term is a token, or two that follow each other.
That step is taken once for each lesson: reports are one, and moderators' decisions another.

The room to fall is the lesson's `fall`. It narrows to nothing at its `guard`, which is so never
crossed from above.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
ROOM_ABOVE, ROOM_BELOW = 0.9, 4.0  # for each unit of distance from the guard
PAIR = 2**32  # a pair's key is (first + 1) * PAIR + second


class Terms(NamedTuple):
    """Each time that a term stands in some windows, which lie end to end."""

    keys: Array
    windows: Array
    firsts: Array  # the places of its first and last tokens
    lasts: Array
    values: Array

    @classmethod
    def of(cls, tokens: Array, lengths: Array) -> "Terms":
        windows, ends = np.repeat(np.arange(len(lengths)), lengths), np.cumsum(lengths)
        is_body = np.ones(len(tokens), bool)
        is_body[ends - lengths] = is_body[ends - 1] = False
        singles, pairs = np.flatnonzero(is_body), np.flatnonzero(is_body[:-1] & is_body[1:])
        keys = np.concatenate([tokens[singles], (tokens[pairs] + 1) * PAIR + tokens[pairs + 1]])
        firsts, lasts = np.concatenate([singles, pairs]), np.concatenate([singles, pairs + 1])
        return cls(keys, windows[firsts], firsts, lasts, lengths[windows[firsts]] ** -0.5)


class Correction(NamedTuple):
    weight: Array  # [lessons, width]
    bias: Array  # [lessons]
    falls: Array  # [lessons]
    guards: Array  # [lessons]
    terms: Array  # the keys, sorted
    term_weights: Array  # [terms, lessons]

    def of_windows(self, logits: Array, vectors: Array, tokens: Array, lengths: Array) -> Array:
        """What is added to each window's logit."""
        words = np.add.reduceat(self.word_shares(tokens, lengths), np.cumsum(lengths) - lengths)
        changes, corrected = vectors @ self.weight.T + self.bias + words, logits
        for lesson, (fall, guard) in enumerate(zip(self.falls, self.guards, strict=True)):
            corrected = stepped(corrected, changes[:, lesson], fall, guard)
        return corrected - logits

    def of_tokens(self, states: Array, tokens: Array, lengths: Array) -> Array:
        """Each token's own δ, over all lessons. Their mean is a window's correction, where it has room."""
        words = self.word_shares(tokens, lengths).sum(1) * np.repeat(lengths, lengths)
        return states @ self.weight.sum(0) + self.bias.sum() + words

    def word_shares(self, tokens: Array, lengths: Array) -> Array:
        """What the learned words add for each token, `[tokens, lessons]`.

        A pair's two tokens share its part.
        """
        shares = np.zeros((len(tokens), len(self.bias)), np.float32)
        if len(self.terms):
            found = Terms.of(tokens, lengths)
            rows = np.searchsorted(self.terms, found.keys).clip(max=len(self.terms) - 1)
            known = self.terms[rows] == found.keys
            halves = self.term_weights[rows[known]] * found.values[known, None] / 2
            np.add.at(shares, found.firsts[known], halves)
            np.add.at(shares, found.lasts[known], halves)
        return shares


def stepped(logits: Any, changes: Any, fall: Any, guard: Any) -> Any:
    """One lesson's step, for arrays and tensors alike."""
    room = (ROOM_ABOVE * (logits - guard)).clip(min=ROOM_BELOW * (guard - logits)).clip(max=fall)
    return logits + changes.clip(min=-room)
