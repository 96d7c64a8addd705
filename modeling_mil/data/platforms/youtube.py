"""The comments and the live chat that yt-dlp saves."""

from collections.abc import Iterator
from typing import Any

from . import NOTICE, Export, Post, has, left_out, utc

TITLE = "YouTube"
WRITTEN = ("liveChatTextMessageRenderer", "liveChatPaidMessageRenderer")


def recognises(export: Export) -> bool:
    has_comments = has(export.first_in("comments"), "text", "parent", "author_id")
    return has(export.top, "extractor", "id") or has_comments or _is_live_chat(export)


def read(export: Export) -> Iterator[Post]:
    if not _is_live_chat(export):
        video = export.json.value("id")
        for comment in export.items("comments.item"):
            yield Post(
                video, comment["text"], comment.get("author"), comment["id"], utc(comment.get("timestamp"))
            )
        return
    for record in export.records():
        for action in record["replayChatItemAction"]["actions"]:
            for kind, item in action.get("addChatItemAction", {}).get("item", {}).items():
                yield _chat_post(export.name, item) if kind in WRITTEN else left_out(NOTICE)


def _is_live_chat(export: Export) -> bool:
    return has(export.first, "replayChatItemAction")


def _chat_post(stream: str, item: dict[str, Any]) -> Post:
    runs = item["message"]["runs"] if "message" in item else []
    text = "".join(run["text"] if "text" in run else _emoji(run["emoji"]) for run in runs)
    return Post(
        stream, text, item.get("authorName", {}).get("simpleText"), item["id"], utc(item["timestampUsec"])
    )


def _emoji(emoji: dict[str, Any]) -> str:
    return emoji["shortcuts"][0] if emoji.get("isCustomEmoji") else emoji["emojiId"]
