"""Noticing input that is not English. A model gives it scores all the same, and they mean little."""

import logging
from collections import Counter
from collections.abc import Sequence

import pycld2

logger = logging.getLogger(__name__)
ENGLISH = ("English", "en")
FIRST_TEXTS, STRIDE = 2000, 50  # the first texts are all looked at, and then one in every stride
MUCH = 0.2  # of the messages whose language can be told


def language_code(text: str) -> str | None:
    return (language_of(text) or (None, None))[1]


def language_of(text: str) -> tuple[str, str] | None:
    """Its name and its code. None where the text is too short or too mixed to tell."""
    start = text[:1000]  # the detector refuses control characters
    printable = start if start.isprintable() else "".join(own if own.isprintable() else " " for own in start)
    is_reliable, _, [(name, code, *_), *_] = pycld2.detect(printable, isPlainText=True)
    return (name.title(), code) if is_reliable else None


class Languages:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str] | None] = Counter()
        self.seen = 0

    def sample(self, texts: Sequence[str]) -> None:
        first = max(FIRST_TEXTS - self.seen, 0)
        later = texts[first + (-self.seen - first) % STRIDE :: STRIDE]
        self.counts.update(map(language_of, [*texts[:first], *later]))
        self.seen += len(texts)

    def warn(self) -> None:
        others = Counter({own: count for own, count in self.counts.items() if own and own != ENGLISH})
        share = others.total() / max(others.total() + self.counts[ENGLISH], 1)
        # In very short chat few lines can be told at all, and odd spellings pass for foreign.
        if share >= MUCH and others.total() >= MUCH / 4 * self.counts.total():
            logger.warning(
                "%.0f%% of the messages whose language could be told are not English (%s). A model that "
                "learned from English, as the starter did, will miss their abuse: a low score there does "
                "not mean clear.",
                100 * share,
                ", ".join(name for (name, _), _ in others.most_common(3)),
            )
