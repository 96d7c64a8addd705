"""Cutting work to size: a long text into windows, and many windows into passes."""

from collections.abc import Iterator, Sequence, Sized

# Scoring is fastest while its values stay in the cache. Training pays twice for all passes but one.
SCORING_PASS, TRAINING_PASS, GPU_PASS = 1024, 4096, 16384


def window_places(length: int, window: int, marks_ends: bool) -> list[Sequence[int]]:
    """The places of each window's tokens. Windows overlap by a quarter or more.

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
    """The texts' indices, longest first, in pieces of at most `budget` tokens or of one text."""
    piece: list[int] = []
    spent = 0

    def cost(index: int) -> int:
        return len(texts[piece[0] if piece and not unpadded else index])

    for index in sorted(range(len(texts)), key=lambda index: -len(texts[index])):
        if piece and spent + cost(index) > budget:
            yield piece
            piece, spent = [], 0
        spent += cost(index)
        piece.append(index)
    yield piece
