"""The conversations.json of ChatGPT's own export."""

from collections.abc import Iterator
from typing import Any

from . import SYSTEM, Export, Post, has, left_out, utc

TITLE = "ChatGPT"
CONVERSATIONS = "conversations.json"
COMPANIONS = ("user.json", "message_feedback.json", "model_comparisons.json", "shared_conversations.json")


def recognises(export: Export) -> bool:
    return _is_companion(export) or has(export.first, "mapping", "current_node")


def read(export: Export) -> Iterator[Post]:
    for chat in () if _is_companion(export) else export.records():
        for message in filter(None, (node["message"] for node in _last_branch(chat))):
            role, content = message["author"]["role"], message["content"]
            if role not in ("user", "assistant") or message.get("recipient", "all") != "all":
                yield left_out(SYSTEM)
                continue
            parts = [
                part if isinstance(part, str) else part.get("text")
                for part in content.get("parts") or [content]
            ]
            text = "\n".join(filter(None, parts))
            yield Post(
                chat.get("id") or chat["conversation_id"],
                text,
                role,
                message["id"],
                utc(message.get("create_time")),
            )


def _is_companion(export: Export) -> bool:
    return export.file.relative.name in COMPANIONS and export.lies_beside(CONVERSATIONS)


def _last_branch(chat: dict[str, Any]) -> list[dict[str, Any]]:
    """The other branches were replaced."""
    nodes, key = {}, chat["current_node"]
    while key is not None and key not in nodes:
        nodes[key] = chat["mapping"][key]
        key = nodes[key].get("parent")
    return list(nodes.values())[::-1]
