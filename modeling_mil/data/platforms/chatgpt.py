"""ChatGPT's own export: conversations.json, or the numbered files that newer ones have in its place."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from . import SYSTEM, Export, Post, each, joined, left_out, utc, words_in

TITLE = "ChatGPT"
CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
ROLES = ("user", "assistant")
MACHINERY = ("system", "tool")
WORKINGS = ("thoughts", "reasoning_recap", "model_editable_context")


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return export.holds("mapping", "current_node") or _is_companion(export)


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    for place, chat in enumerate(export.records() if export.holds("mapping", "current_node") else ()):
        named = isinstance(chat, dict) and (chat.get("id") or chat.get("conversation_id"))
        yield from each([chat], _chat, named or f"{export.name}/{place}")


def _chat(chat: dict[str, Any]) -> Iterator[Post]:
    """Yield the posts of a chat's last branch, and then the prompts that were edited away."""
    if "title" in chat and not (chat.get("mapping") or words_in(chat | {"title": None})):
        return  # it is empty
    chat_id = chat.get("id") or chat["conversation_id"]
    nodes = {}
    key = chat["current_node"]
    while key in chat["mapping"] and key not in nodes:
        nodes[key] = chat["mapping"][key]
        key = nodes[key].get("parent")
    others = (node for key, node in chat["mapping"].items() if key not in nodes)
    yield from each(reversed(nodes.values()), partial(_posts, chat_id), chat_id)
    yield from (
        post for post in each(others, partial(_posts, chat_id), chat_id) if post.author != "assistant"
    )


def _posts(chat: str, node: dict[str, Any]) -> Iterator[Post]:
    if not (message := node["message"]):
        return
    role = message["author"]["role"]
    content = message["content"]
    if (
        role in MACHINERY
        or message.get("recipient", "all") != "all"
        or content.get("content_type") in WORKINGS
    ):
        yield left_out(SYSTEM)
        return
    text = joined([words_in(content), content.get("user_profile"), content.get("user_instructions")])
    yield Post(
        chat,
        text,
        role,
        message["id"],
        utc(message.get("create_time")),
        unknown=None if role in ROLES else role,
    )


def _is_companion(export: Export) -> bool:
    """The account's settings, and the like."""
    relative = export.file.relative
    names = (path.name for path in export.file.neighbours if path.parent == relative.parent)
    is_companion = relative.suffix == ".json" and not CONVERSATIONS.fullmatch(relative.name)
    return (
        is_companion
        and export.lies_beside("user.json", "export_manifest.json")
        and any(map(CONVERSATIONS.fullmatch, names))
    )
