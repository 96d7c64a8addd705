"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Iterator
from typing import Any

from . import NOTICE, Export, Post, has, left_out, utc

TITLE = "Telegram"


def recognises(export: Export) -> bool:
    top = export.top
    is_chat = has(export.first_in("messages"), "id", "type", "date", "text_entities")
    is_empty_chat = has(top, "name", "type", "id") and top.get("messages") == []
    return is_chat or is_empty_chat or any(has(top.get(key), "list") for key in ("chats", "left_chats"))


def read(export: Export) -> Iterator[Post]:
    if "messages" in export.top:
        chat_id = export.json.value("id") or export.name
        yield from (_post(chat_id, message) for message in export.items("messages.item"))
        return
    for path in ("chats.list.item", "left_chats.list.item"):
        yield from (_post(chat["id"], message) for chat in export.items(path) for message in chat["messages"])


def _post(chat_id: Any, message: dict[str, Any]) -> Post:
    if message["type"] != "message":
        return left_out(NOTICE)
    text = message["text"]
    if isinstance(text, list):
        text = "".join(part if isinstance(part, str) else part["text"] for part in text)
    time = utc(message.get("date_unixtime") or message["date"])
    return Post(chat_id, text, message.get("from") or message.get("from_id"), message["id"], time)
