"""Chat logs in ShareGPT's form."""

from collections.abc import Iterator

from . import Export, Post
from ._chat_logs import is_chat_log, posts

TITLE = "ShareGPT"
ROLES = {"human": "user", "gpt": "assistant", "chatgpt": "assistant"}


def recognises(export: Export) -> bool:
    return is_chat_log(export, "conversations", "from", "value")


def read(export: Export) -> Iterator[Post]:
    return posts(export, "conversations", lambda turn: (ROLES.get(turn["from"], turn["from"]), turn["value"]))
