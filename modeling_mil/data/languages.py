"""Noticing input in a language that a model does not know.

It gets scores all the same, and they mean little.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import pycld2

logger = logging.getLogger(__name__)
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


def is_known(code: str, languages: Sequence[str]) -> bool:
    """Any region or script of a language counts as it: `pt-BR`, `zh-Hant`, `hi_Latn`."""
    return re.split("[-_]", code.lower())[0] in languages


class Languages:
    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        self.counts: Counter[tuple[str, str] | None] = Counter()
        self.seen = 0

    def sample(self, texts: Sequence[str]) -> None:
        first = max(FIRST_TEXTS - self.seen, 0)
        later = texts[first + (-self.seen - first) % STRIDE :: STRIDE]
        self.counts.update(map(language_of, [*texts[:first], *later]))
        self.seen += len(texts)

    def warn(self) -> None:
        told = Counter({own: count for own, count in self.counts.items() if own})
        others = Counter({own: count for own, count in told.items() if not is_known(own[1], self.known)})
        share = others.total() / max(told.total(), 1)
        # In very short chat few lines can be told at all, and odd spellings pass for foreign.
        if share >= MUCH and others.total() >= MUCH / 4 * self.counts.total():
            logger.warning(
                "%.0f%% of the messages whose language could be told are in one that this model was not "
                "trained for (%s). It will miss their abuse: a low score there does not mean clear. Its "
                "languages: %s.",
                100 * share,
                ", ".join(name for (name, _), _ in others.most_common(3)),
                ", ".join(self.known),
            )
