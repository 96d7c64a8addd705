"""Chat logs in the form of OpenAI's API: records with a list of messages, each with a role."""

from collections.abc import Iterator
from typing import Any

from . import Export, Post
from ._chat_logs import is_chat_log, posts

TITLE = "an OpenAI-style chat log"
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


def _turn(message: dict[str, Any]) -> tuple[str, Any]:
    is_call = message.get("tool_calls") or message.get("function_call")
    content = message.get("content") if is_call else message["content"]
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, str) or part["type"] not in NOT_WORDS)
        content = "\n".join(
            part if isinstance(part, str) else part["refusal" if "refusal" in part else "text"]
            for part in parts
        )
    return "tool" if is_call and not content else message["role"], content
