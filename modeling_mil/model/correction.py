"""What `mil adapt` adds to a frozen model's logit.

    z = z0 + Σ_k max(δ_k, floor_k),    δ_k = b_k + w_k · h + Σ_t u_k[term_t] / √n

h is the window's vector, and n its number of tokens. A term is a token, or two that follow each other.
There is one k for each lesson: reports are one, and moderators' decisions another.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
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
    floors: Array  # [lessons]
    terms: Array  # the keys, sorted
    term_weights: Array  # [terms, lessons]

    def of_windows(self, vectors: Array, tokens: Array, lengths: Array) -> Array:
        """Σ_k max(δ_k, floor_k), `[windows]`."""
        words = np.add.reduceat(self.word_shares(tokens, lengths), np.cumsum(lengths) - lengths)
        return np.maximum(vectors @ self.weight.T + self.bias + words, self.floors).sum(1)

    def of_tokens(self, states: Array, tokens: Array, lengths: Array) -> Array:
        """Each token's own Σ_k δ_k. A window's mean of them is its correction, but for the floors."""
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
