"""Chat logs in the form of OpenAI's API: records with a list of messages, each with a role."""

from collections.abc import Iterator
from typing import Any

from . import Export, Post, joined, words_in
from ._chat_logs import is_chat_log, posts

TITLE = "an OpenAI-style chat log"
WORDS = ("text", "input_text", "output_text", "refusal")
NOT_WORDS = (
    "image_url",
    "image",
    "input_image",
    "input_audio",
    "file",
    "input_file",
    "tool_use",
    "tool_result",
    "thinking",
)


def recognises(export: Export) -> bool:
    return is_chat_log(export, "messages", "role")


def read(export: Export) -> Iterator[Post]:
    return posts(export, "messages", _turn)


def _turn(message: dict[str, Any]) -> Post:
    content, unknown = message.get("content"), None
    if isinstance(content, list | dict):
        parts = [
            own
            for own in (content if isinstance(content, list) else [content])
            if _kind(own) not in NOT_WORDS
        ]
        unknown = next((kind for kind in map(_kind, parts) if kind not in WORDS), None)
        content = "\n".join(filter(None, map(words_in, parts)))
    text = joined([content, message.get("refusal"), words_in(message.get("audio"))])
    is_call = message.get("tool_calls") or message.get("function_call")
    return Post(None, text, "tool" if is_call and not text else message["role"], unknown=unknown)


def _kind(part: Any) -> str:
    return str(part.get("type")) if isinstance(part, dict) else "text"
