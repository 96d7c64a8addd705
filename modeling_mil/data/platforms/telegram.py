"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from . import NOTICE, Export, Post, each, has, joined, utc, words_in

TITLE = "Telegram"
BESIDE = ("poll", "todo_list", "rich_message")
IN_A_SERVICE_MESSAGE = ("title", "new_title", "gift_text", "items", "comment")


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    top = export.top
    is_chat = export.holds("id", "type", "date", "text_entities", under="messages") or export.holds(
        "id", "type", "date_unixtime", under="messages"
    )
    is_empty_chat = has(top, "name", "type", "id") and top.get("messages") == []
    return is_chat or is_empty_chat or any(has(top.get(key), "list") for key in ("chats", "left_chats"))


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""

    def messages(chat: Any, entries: Any) -> Iterator[Post]:
        return each(entries, partial(_posts, chat), chat)

    if "messages" in export.top:
        yield from messages(export.json.value("id") or export.name, export.items("messages.item"))
        return
    for path in ("chats.list.item", "left_chats.list.item"):
        yield from each(export.items(path), lambda chat: messages(chat["id"], chat["messages"]), export.name)


def _posts(chat: Any, message: dict[str, Any]) -> Iterator[Post]:
    kind = message["type"]
    time = utc(message.get("date_unixtime") or message["date"])
    author = message.get("from") or message.get("actor") or message.get("from_id")
    post = Post(chat, _text(message.get("text")), author, message["id"], time)
    if kind == "service":
        text = joined([post.text, *(_text(message.get(key)) for key in IN_A_SERVICE_MESSAGE)])
        yield post._replace(text=text, kind=None if text else NOTICE)
    elif kind == "message":
        more = [
            extra for key in BESIDE if key in message for extra in post.beside(key, words_in(message[key]))
        ]
        yield from [post, *more] if post.text or not more else more
    else:
        yield post._replace(text=post.text or words_in(message), unknown=kind)


def _text(value: Any) -> str:
    """A text, or the parts of one that has styles."""
    if isinstance(value, list) and all(isinstance(part, str) or "type" in part for part in value):
        return "".join(part if isinstance(part, str) else part.get("text", "") for part in value)
    return value if isinstance(value, str) else words_in(value)
