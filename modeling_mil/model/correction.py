"""What `mil adapt` adds to a frozen model's logit, and the floors that hold grave abuse up.

    z ← z + δ,    δ = b + w · h + Σ_t u[term_t] / √n

h is the window's vector, and n its number of tokens. A term is a token, or two that follow each other. A
model stores a list of such steps, and takes them in order. A step may limit how far a logit can fall.

The functions at the end take numpy's arrays and torch's tensors alike.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .settings import Settings

Array = NDArray[Any]
ROOM_ABOVE = 0.9  # for each unit of distance from the guard
ROOM_BELOW = 4.0
ROOM_IF_NOT_GRAVE = 8.0  # for each unit by which the nearest category misses its guard
PAIR = 2**32  # a pair's key is (first + 1) * PAIR + second


def products(rows: Array, weights: Array) -> Array:
    """Compute `rows @ weights.T`, but the same in any batch, with no BLAS thread left spinning."""
    return np.einsum("rd,...d->r...", rows, weights)


class Terms(NamedTuple):
    """Every occurrence of a term in some windows, which lie end to end."""

    keys: Array
    windows: Array
    firsts: Array  # the places of its first and last tokens
    lasts: Array
    lengths: Array  # of the windows

    @classmethod
    def of(cls, tokens: Array, lengths: Array, marks_ends: bool) -> "Terms":
        """Find every token, and every pair of neighbours, in windows that lie end to end."""
        windows = np.repeat(np.arange(len(lengths)), lengths)
        ends = np.cumsum(lengths)
        is_body = np.ones(len(tokens), bool)
        is_body[ends - lengths] = is_body[ends - 1] = not marks_ends
        singles = np.flatnonzero(is_body)
        pairs = np.flatnonzero(is_body[:-1] & is_body[1:] & (windows[:-1] == windows[1:]))
        keys = np.concatenate([tokens[singles], (tokens[pairs] + 1) * PAIR + tokens[pairs + 1]])
        firsts = np.concatenate([singles, pairs])
        lasts = np.concatenate([singles, pairs + 1])
        return cls(keys, windows[firsts], firsts, lasts, lengths)

    @property
    def values(self) -> Array:
        """What each term counts for: 1 / √n."""
        return self.lengths[self.windows] ** -0.5


class Words(NamedTuple):
    """Σ_t u[term_t] / √n, for several scores at once."""

    terms: Array  # the keys, sorted
    term_weights: Array  # [terms, scores]

    @classmethod
    def side_by_side(cls, parts: Sequence["Words"]) -> "Words":
        """Join several tables into one that has all their terms and all their scores."""
        terms = reduce(np.union1d, [part.terms for part in parts])
        columns = [np.zeros((len(terms), part.term_weights.shape[1]), np.float32) for part in parts]
        for column, part in zip(columns, parts, strict=True):
            column[np.searchsorted(terms, part.terms)] = part.term_weights
        return cls(terms, np.hstack(columns))

    def of_windows(self, found: Terms) -> Array:
        """Sum the weights of each window's terms."""
        return np.add.reduceat(self._shares(found), np.cumsum(found.lengths) - found.lengths)

    def of_tokens(self, found: Terms) -> Array:
        """Share the weights out among the tokens, so that their mean is the window's sum."""
        return self._shares(found) * np.repeat(found.lengths, found.lengths)[:, None]

    def _shares(self, found: Terms) -> Array:
        """Give each token's part of the sum, as `[tokens, scores]`. A pair's two tokens share its weight."""
        shares = np.zeros((found.lengths.sum(), self.term_weights.shape[1]), np.float32)
        if len(self.terms):
            rows = np.searchsorted(self.terms, found.keys).clip(max=len(self.terms) - 1)
            known = self.terms[rows] == found.keys
            halves = self.term_weights[rows[known]] * found.values[known, None] / 2
            np.add.at(shares, found.firsts[known], halves)
            np.add.at(shares, found.lasts[known], halves)
        return shares


class Correction(NamedTuple):
    """What `mil adapt` learned. It has one step for each time that the model was adapted."""

    weight: Array  # [steps, width]
    bias: Array  # [steps]
    falls: Array  # [steps]
    guards: Array  # [steps]
    terms: Array
    term_weights: Array  # [terms, steps]

    @classmethod
    def one_after_another(cls, steps: Sequence["Correction"]) -> "Correction":
        """Join several corrections into one that takes their steps in order."""
        tables = (np.concatenate(of_steps) for of_steps in zip(*(step[:4] for step in steps), strict=True))
        return cls._make([*tables, *Words.side_by_side([step.words for step in steps])])

    @property
    def words(self) -> Words:
        """The part that rests on the terms."""
        return Words(self.terms, self.term_weights)

    def of_windows(self, vectors: Array, found: Terms) -> Array:
        """Give each window's δ in each step, before any limit."""
        return products(vectors, self.weight) + self.bias + self.words.of_windows(found)

    def of_tokens(self, states: Array, found: Terms) -> Array:
        """Give each token's own δ, over all steps.

        Their mean is a window's correction, where it has room.
        """
        return products(states, self.weight.sum(0)) + self.bias.sum() + self.words.of_tokens(found).sum(1)


def corrected(logits: Any, changes: Any, limits: Any, categories: Any, settings: Settings) -> Any:
    """Give what all the steps add to each logit. `limits` has each step's `falls` and `guards`."""
    after = logits
    for step, (fall, guard) in enumerate(zip(limits.falls, limits.guards, strict=True)):
        after = stepped(after, changes[:, step], fall, guard)
    return guarded(after - logits, categories, settings)


def stepped(logits: Any, changes: Any, fall: Any, guard: Any) -> Any:
    """Add the changes, but let no logit drop by more than `fall`, or cross `guard` from above."""
    room = (ROOM_ABOVE * (logits - guard)).clip(min=ROOM_BELOW * (guard - logits)).clip(max=fall)
    return logits + changes.clip(min=-room)


def guarded(changes: Any, categories: Any, settings: Settings) -> Any:
    """Take back any fall of a grave message's logit, so that no correction can unflag it.

    A message is grave by the frozen model's categories. One that nearly is may fall only a little.
    """
    for column, name in enumerate(settings.category_thresholds):
        if name in settings.grave_logits:
            missed_by = (settings.grave_logits[name] - categories[:, column]).clip(min=0)
            changes = changes.clip(min=settings.threshold_moved - ROOM_IF_NOT_GRAVE * missed_by)
    return changes


def with_severe_floor(logits: Any, categories: Any, settings: Settings) -> Any:
    """Raise each overall logit to that of `severe`, and further where an adaptation raised the threshold."""
    if settings.severe_column is None:
        return logits
    return logits.clip(min=categories[:, settings.severe_column] + max(settings.threshold_moved, 0.0))
