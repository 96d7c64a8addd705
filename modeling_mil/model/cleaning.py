"""Social-media text, respelled in words that an encoder knows. Predictions keep the original."""

import html
import re
import unicodedata

MENTIONS = re.compile(r"(?<!\w)(@\w+)(?:\s+\1\b)+")
HASHTAG = re.compile(r"(?<!\w)#(\w+)")
WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=\d)|_")
SYMBOL_RUN = re.compile(r"([^\w\s\x00-\x7f])\1*")


def clean(text: str) -> str:
    """`@USER @USER #GoAway &amp; 🤡🤡` becomes `@USER #Go Away & (clown face)`."""
    text = MENTIONS.sub(r"\1", html.unescape(text))
    text = HASHTAG.sub(lambda tag: "#" + WORD_BOUNDARY.sub(" ", tag[1]), text)
    return " ".join(SYMBOL_RUN.sub(_named, text).split())


def _named(run: re.Match[str]) -> str:
    if unicodedata.category(run[1]) != "So":
        return run[0]
    return f" ({unicodedata.name(run[1], 'symbol').lower()}) "
