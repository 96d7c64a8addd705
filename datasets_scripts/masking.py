"""Rules that hide links, addresses, nicknames and phone numbers, in OLID's spelling where it has one."""

import re

LINK = re.compile(
    r"(?:https?:/|www\.)\S*"
    r"|\b(?:[a-z0-9-]+\.)+(?:[a-z]{2,}/\S+|(?:com|org|net|gov|edu|info|io|ly)\b/?)",
    re.IGNORECASE,
)
EMAIL = re.compile(r"\b[\w.+-]+@[\w-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b", re.IGNORECASE)
NICKNAME = re.compile(r"[@＠]\w+|(?<!\w)/?u/[\w-]+")
DIGIT_RUN = re.compile(r"\+?\(?\d(?:[ ().\-–]{0,3}\d){6,}")
YEARS_OR_DATE = re.compile(r"\(?(?:19|20)\d\d(?: ?[-–] ?(?:19|20)\d\d|-\d\d-\d\d)")


def mask(text: str) -> str:
    """Replace the handles, links and contact details in a text with placeholders."""
    text = LINK.sub("URL", EMAIL.sub("EMAIL", text))
    text = NICKNAME.sub("@USER", text)
    return DIGIT_RUN.sub(lambda run: run[0] if YEARS_OR_DATE.fullmatch(run[0]) else "PHONE", text)
