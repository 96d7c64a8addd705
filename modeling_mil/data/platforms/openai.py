"""Chat logs in the form of OpenAI's API: records with a list of messages, each with a role."""

from collections.abc import Iterator
from typing import Any

from ..columns import names_of, plain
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
    """Say whether the file is of this platform."""
    is_request = isinstance(export.first.get("input"), str) and export.holds("model", "input")
    is_request = is_request and names_of("text").isdisjoint(map(plain, export.first))
    return is_request or any(is_chat_log(export, key, "role") for key in ("messages", "input"))


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    return posts(export, _turns, _turn)


def _turns(record: dict[str, Any]) -> list[Any]:
    """The Responses API has an `input` and an `output` where the older one has `messages`."""
    if "input" not in record or "messages" in record:
        return record["messages"]
    turns: list[Any] = []
    for key, role in (("input", "user"), ("output", "assistant")):
        given = record.get(key) or []
        turns += [{"role": role, "content": given}] if isinstance(given, str) else given
    return turns


def _turn(message: dict[str, Any]) -> Post:
    if "role" not in message and str(message.get("type")).endswith(("_call", "_call_output", "reasoning")):
        return Post(None, "", "tool")
    content = message.get("content")
    unknown = None
    if isinstance(content, list | dict):
        parts = [
            part
            for part in (content if isinstance(content, list) else [content])
            if _kind(part) not in NOT_WORDS
        ]
        unknown = next((kind for kind in map(_kind, parts) if kind not in WORDS), None)
        content = "\n".join(filter(None, map(words_in, parts)))
    text = joined(
        [content, words_in(message.get("parts")), message.get("refusal"), words_in(message.get("audio"))]
    )
    is_call = message.get("tool_calls") or message.get("function_call")
    return Post(None, text, "tool" if is_call and not text else message["role"], unknown=unknown)


def _kind(part: Any) -> str:
    return str(part.get("type")) if isinstance(part, dict) else "text"
