"""Noticing input in a language that a model does not know.

It gets scores all the same, and they mean little.
"""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

logger = logging.getLogger(__name__)
FIRST_TEXTS = 2000  # these are all looked at
STRIDE = 50  # after them, one text in this many is
MOST_TEXTS = 20_000
MUCH = 0.2  # of the messages whose language can be told
SURE = 0.6
ENGLISH = re.compile(
    r"\b(?:the|you|your|and|that|this|with|what|have|not|are|for|it|my|of|just|be|can|but|they|how|thanks)\b",
    re.IGNORECASE,
)


@cache
def identifier() -> Any:
    """Load the language identifier, which takes most of a second.

    Dialects are left out, since they would split a language's odds.
    """
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    model = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    model.set_languages([code for code in model.labels if len(code) == 2])
    return model


def language_code(text: str) -> str | None:
    """Give the code of a text's language, or None where the text is too short or too mixed to tell."""
    if _is_plain(text):
        return "en" if ENGLISH.search(text) else None
    code, odds = identifier().classify(text[:1000].encode("utf-8", "replace").decode())
    return code if odds >= SURE else None


def _is_plain(text: str) -> bool:
    """Say whether a text needs no identifier, as most English does."""
    return bool(ENGLISH.search(text)) or (text.isascii() and text.count(" ") < 3)


def is_known(code: str, languages: Sequence[str]) -> bool:
    """Say whether a model knows a language. Any region or script counts: `pt-BR`, `zh-Hant`, `hi_Latn`.

    A model that lists no languages is taken to know them all.
    """
    return not languages or re.split("[-_]", code.lower())[0] in languages


class Languages:
    """Samples a run's texts, and warns if many are in a language that the model does not list."""

    def __init__(self, known: Sequence[str]) -> None:
        self.known = known
        self.texts: list[str] = []
        self.seen = 0

    def sample(self, texts: Sequence[str]) -> None:
        """Keep some of a batch's texts, to look at when the run ends."""
        first = max(FIRST_TEXTS - self.seen, 0)
        later = texts[first + (-self.seen - first) % STRIDE :: STRIDE]
        if len(self.texts) < MOST_TEXTS:
            self.texts += [text[:200] for text in (*texts[:first], *later)]
        self.seen += len(texts)

    def warn(self) -> None:
        """Warn if many of the kept texts are in a language that the model does not know."""
        if not self.known or ("en" in self.known and self._is_mostly_english()):
            return
        told = Counter(filter(None, map(language_code, self.texts)))
        others = Counter({code: count for code, count in told.items() if not is_known(code, self.known)})
        share = others.total() / max(told.total(), 1)
        # In very short chat few lines can be told at all, and odd spellings pass for foreign.
        if share >= MUCH and others.total() >= MUCH / 4 * len(self.texts):
            from babel import Locale

            logger.warning(
                "%.0f%% of the messages whose language could be told are in one that this model was not "
                "trained for (%s). It will miss their abuse: a low score there does not mean clear. Its "
                "languages: %s.",
                100 * share,
                ", ".join(Locale("en").languages.get(code, code) for code, _ in others.most_common(3)),
                ", ".join(self.known),
            )

    def _is_mostly_english(self) -> bool:
        english = sum(bool(ENGLISH.search(text)) for text in self.texts)
        doubtful = sum(not _is_plain(text) for text in self.texts)
        return doubtful <= MUCH * (english + doubtful)
