"""Whoever quotes an insult did not write it. But abuse must not hide behind a `>`."""

import re
from collections import deque

QUOTED = re.compile(r"^ {0,3}>[> ]*(?:\*? ?<@[^>\s]+> )?(.*)$\n?", re.MULTILINE)  # Matrix names the sender
WORD = re.compile(r"\w+|[^\x00-\u206f]")  # an emoji counts, and punctuation does not
LOOK_BACK = 2000  # messages


class QuoteDropper:
    """Drops the lines that quote an earlier message. Give it one conversation's messages, in their order."""

    def __init__(self) -> None:
        self.earlier: deque[str] = deque(maxlen=LOOK_BACK)
        self.dropped = 0

    def without_quotes(self, text: str) -> str:
        """Give the next message without the quoted lines whose words stand in an earlier one."""
        before = self.dropped
        unquoted = QUOTED.sub(self._unless_earlier, text) if ">" in text else text
        self.earlier.appendleft(_words(text))
        return unquoted.strip() if self.dropped > before else text

    def _unless_earlier(self, line: re.Match[str]) -> str:
        words = _words(line[1])
        if words.strip() and not any(words in message for message in self.earlier):
            return line[0]
        self.dropped += bool(words.strip())
        return ""


def has_quote(text: str) -> bool:
    """Say whether a text has a line that starts with `>`."""
    return ">" in text and bool(QUOTED.search(text))


def _words(text: str) -> str:
    return f" {' '.join(WORD.findall(text.casefold()))} "
