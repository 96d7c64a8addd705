"""The live chat that chat-downloader saves, of YouTube or Twitch."""

from collections.abc import Iterator
from typing import Any

from . import NOTICE, Export, Post, each, utc

TITLE = "chat-downloader"
# They repeat a message, or are the platform's own.
STOCK = (
    "ticker_",
    "viewer_engagement_message",
    "mode_change_message",
    "placeholder_item",
    "ban_user",
    "deleted_message",
)


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return export.holds("action_type", "message_type", "message_id")


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    return each(export.records(), lambda entry: _posts(export.name, entry), export.name)


def _posts(stream: str, entry: dict[str, Any]) -> Iterator[Post]:
    kind = NOTICE if entry["message_type"].startswith(STOCK) else None
    author = (entry.get("author") or {}).get("name")
    yield Post(
        stream, entry.get("message"), author, entry.get("message_id"), utc(entry.get("timestamp")), kind
    )
