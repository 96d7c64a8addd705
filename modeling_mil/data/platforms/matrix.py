"""A Matrix room, as Element exports it."""

import re
from collections.abc import Iterator
from typing import Any

from . import BOT, DELETED, MEDIA, NOTICE, Export, Post, each, has, html_text, joined, utc, words_in

TITLE = "Matrix"
WRITTEN = {"m.text": None, "m.emote": None, "m.notice": BOT}
FILES = ("m.image", "m.video", "m.audio", "m.file", "m.location")
# The key that holds someone's words, in an event that is no message.
WORDS = {
    "m.room.name": "name",
    "m.room.topic": "topic",
    "m.room.member": "reason",
    "m.room.redaction": "reason",
}
WORDLESS = (
    *(
        "m.room.create",
        "m.room.power_levels",
        "m.room.join_rules",
        "m.room.history_visibility",
        "m.room.avatar",
    ),
    *(
        "m.room.guest_access",
        "m.room.encryption",
        "m.room.canonical_alias",
        "m.room.pinned_events",
        "m.sticker",
    ),
    *("m.room.server_acl", "m.call.", "m.space.", "m.key.", "im.vector.modular.widgets"),
)


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return has(export.top, "messages", "exported_by") or export.holds(
        "event_id", "origin_server_ts", under="messages"
    )


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    edits: set[str] = set()

    def posts(event: dict[str, Any]) -> Iterator[Post]:
        """An edit may stand in the list, be bundled with its original, or both."""
        relations = (event.get("unsigned") or {}).get("m.relations") or {}
        bundled = relations.get("m.replace") or {}
        if event["event_id"] not in edits:
            yield from _posts(export.name, event)
        if "m.new_content" in event["content"]:
            edits.add(event["event_id"])
        if "content" in bundled and bundled["event_id"] not in edits:
            edits.add(bundled["event_id"])
            yield from _posts(export.name, event | bundled)

    return each(export.items("messages.item"), posts, export.name)


def _posts(room: str, event: dict[str, Any]) -> Iterator[Post]:
    kind = event["type"]
    content = event["content"]
    post = Post(
        event.get("room_id", room), None, event["sender"], event["event_id"], utc(event["origin_server_ts"])
    )
    if kind == "m.room.message":
        yield from _message(post, content)
    elif kind == "m.room.encrypted":
        yield post._replace(kind="encrypted messages")
    elif kind.endswith("poll.start"):
        poll = next(
            (value for key, value in content.items() if key.endswith(("poll.start", "m.poll"))), content
        )
        yield post._replace(text=words_in(poll))
    elif kind == "m.reaction":  # its key can be any text
        key = content.get("m.relates_to", {}).get("key", "")
        yield post._replace(
            text=key, kind=None if any(map(str.isalpha, key)) and not key.startswith("mxc:") else NOTICE
        )
    elif kind in WORDS or kind.startswith(WORDLESS) or kind.endswith(("poll.response", "poll.end")):
        text = content.get(WORDS.get(kind))
        yield post._replace(text=text, kind=None if text else NOTICE)
    else:
        yield post._replace(text=words_in(content), unknown=kind)


def _message(post: Post, content: dict[str, Any]) -> Iterator[Post]:
    """An edit has an id of its own. A file's body is its name, unless it has a caption."""
    content = content.get("m.new_content") or content
    kind = content.get("msgtype")
    if not content:
        yield post._replace(kind=DELETED)
    elif kind in FILES and content.get("filename") in (None, content.get("body")):
        yield post._replace(kind=MEDIA)
    elif kind in WRITTEN or kind in FILES:
        yield post._replace(text=_shown(content), kind=WRITTEN.get(kind))
    else:
        yield post._replace(text=words_in(content), unknown=str(kind))


def _shown(content: dict[str, Any]) -> str:
    """Readers see `formatted_body`, whose words need not be those of `body`."""
    body = content["body"]
    if not isinstance(html := content.get("formatted_body"), str):
        return body
    shown = html_text(html, without="mx-reply")
    adds_words = set(re.findall(r"[^\W_]+", shown)) - set(re.findall(r"[^\W_]+", body))
    return joined([body, shown]) if adds_words else body
