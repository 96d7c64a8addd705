"""Cutting work to size: a long text into windows, and many windows into passes."""

from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

# Scoring is fastest while its values stay in the cache. Training pays twice for all passes but one.
SCORING_PASS = 1024
TRAINING_PASS = 4096
GPU_PASS = 16384
Window = tuple[int, ...]  # of tokens
Item = TypeVar("Item", bound=Hashable)


class Windows(NamedTuple):
    """Some texts' windows, text after text. A window that comes twice is encoded once."""

    distinct: list[Window]
    rows: NDArray[Any]  # for each window, its place in `distinct`
    places: list[Sequence[int]]  # for each window, the places of its tokens in its text
    starts: NDArray[Any]  # for each text, its first window

    @classmethod
    def of(cls, texts: Iterable[list[int]], window: int, marks_ends: bool) -> "Windows":
        """Cut each text's tokens into windows. A text with no token gets the padding token."""
        windows: list[Window] = []
        places: list[Sequence[int]] = []
        starts = []
        for tokens in texts:
            starts.append(len(windows))
            if len(tokens) <= window:  # as nearly all are
                windows.append(tuple(tokens) or (0,))
                places.append(range(len(windows[-1])))
                continue
            for span in window_places(len(tokens), window, marks_ends):
                windows.append(tuple(tokens[place] for place in span))
                places.append(span)
        return cls(*distinct(windows), places, np.array(starts, int))

    def highest(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each text's highest, from values for the distinct windows."""
        return np.maximum.reduceat(values[self.rows], self.starts)

    def top(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each text's first window that has its highest value, from a value for each distinct window."""
        text_of_window = np.searchsorted(self.starts, np.arange(len(self.rows)), side="right")
        return np.lexsort((-values[self.rows], text_of_window))[self.starts]


def distinct(items: Iterable[Item]) -> tuple[list[Item], NDArray[Any]]:
    """Drop the repeats. Also gives each item's place among those that are left."""
    places: dict[Item, int] = {}
    rows = np.array([places.setdefault(item, len(places)) for item in items], int)
    return list(places), rows


def window_places(length: int, window: int, marks_ends: bool) -> list[Sequence[int]]:
    """Give the places of each window's tokens. Windows overlap by a quarter or more.

    Where the text's first and last tokens only mark its ends, each window lies between those two.
    """
    if length <= window:
        return [range(length)]
    first, final = ([0], [length - 1]) if marks_ends else ([], [])
    room = window - len(first + final)
    last = length - len(final) - room
    starts = [*range(len(first), last, room - room // 4), last]
    return [[*first, *range(start, start + room), *final] for start in starts]


def split_into_passes(texts: Sequence[Sized], budget: int, unpadded: bool) -> Iterator[list[int]]:
    """Yield the texts' indices, longest first, in pieces of at most `budget` tokens or of one text."""
    lengths = np.array([*map(len, texts)], int)
    order = np.argsort(-lengths, kind="stable")
    lengths = lengths[order]
    ends = lengths.cumsum()
    start = 0
    while start < len(order):
        if unpadded:
            end = int(ends.searchsorted(ends[start] - lengths[start] + budget, side="right"))
        else:
            end = start + budget // max(int(lengths[start]), 1)
        end = max(end, start + 1)
        yield order[start:end].tolist()
        start = end
