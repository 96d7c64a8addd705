"""Chat logs in ShareGPT's form."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from . import Export, Post, words_in
from ._chat_logs import is_chat_log, posts

TITLE = "ShareGPT"
ROLES = {"human": "user", "gpt": "assistant", "chatgpt": "assistant"}


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return is_chat_log(export, "conversations", "from", "value")


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    return posts(export, itemgetter("conversations"), _turn)


def _turn(turn: dict[str, Any]) -> Post:
    """Read one turn. `posts` fills in its conversation."""
    text = turn["value"]
    if isinstance(text, list | dict):  # content parts
        text = words_in(text)
    return Post(conversation=None, text=text, author=ROLES.get(turn["from"], turn["from"]))
