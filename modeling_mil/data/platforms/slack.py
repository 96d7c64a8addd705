"""A Slack workspace's export: a folder for each channel, and in it a file for each day."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..formats.json_files import JsonFile
from ..input_file import InputFile
from . import BOT, MEDIA, NOTICE, Export, Post, each, joined, unescaped, utc, words_in

TITLE = "Slack"
USERS = ("users.json", "org_users.json")  # the second is Enterprise Grid's
WRITTEN = (None, "thread_broadcast", "file_share", "file_comment", "me_message", "bot_message")
EDITS = ("message_changed", "message_deleted")
NAMED = ("topic", "purpose", "name")  # a subtype that ends so has the new words under that key
STOCK = ("_join", "_leave", "archive", "pinned_item", "bot_add", "bot_remove", "huddle_thread", "tombstone")
MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    is_day = isinstance(export.outline, list) and export.holds("ts", "type")
    is_empty_day = export.outline == [] and bool(_users_file(export))
    return is_day or is_empty_day or _is_index(export)


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    if _is_index(export):
        return
    users = _users_file(export)
    file = export.file
    names = _names(users) if users else {}
    # One channel's folder, or one of its days, may be given alone.
    folder = Path(file.name).resolve().parent.name if DAY.fullmatch(file.relative.name) else export.name
    channel = file.relative.parent.name or folder.removesuffix(".zip")
    for post in each(export.records(), lambda message: _posts(channel, message, names), channel):
        yield post._replace(text=unescaped(MARKUP.sub(lambda found: _shown(found, names), post.text or "")))


def _posts(channel: str, message: dict[str, Any], names: dict[str, str]) -> Iterator[Post]:
    subtype = message.get("subtype")
    user = message.get("user")
    post = Post(
        f"{channel}/{message['thread_ts']}" if message.get("thread_ts") else channel,
        message.get("text") or words_in(message.get("blocks")),
        names.get(user or "", user or message.get("username")),
        message["ts"],
        utc(message["ts"]),
        BOT if subtype == "bot_message" or message.get("bot_id") else None,
    )
    if subtype in EDITS:  # what stands now is in the message itself
        earlier = message.get("previous") or message.get("previous_message") or {}
        user = user or earlier.get("user")
        yield post._replace(text=earlier.get("text"), author=names.get(user or "", user))
    elif subtype and subtype.endswith(STOCK):
        yield post._replace(kind=NOTICE)
    elif subtype and (key := subtype.rpartition("_")[2]) in NAMED:
        yield post._replace(text=message.get(key) or post.text)
    else:
        # An attachment with an address of its own is a link's preview.
        attached = [
            attachment
            for attachment in message.get("attachments") or ()
            if attachment.get("is_share")
            or attachment.get("is_msg_unfurl")
            or not (attachment.get("from_url") or attachment.get("original_url"))
        ]
        files = [file for file in message.get("files") or () if isinstance(file, dict)]
        titles = [file.get("title") for file in files if file.get("title") != file.get("name")]
        more = [
            *post.beside(
                "shared",
                joined(
                    attachment.get(key) for attachment in attached for key in ("pretext", "title", "text")
                ),
            ),
            *post.beside(
                "files", joined([*titles, *(file.get("plain_text") or file.get("preview") for file in files)])
            ),
        ]
        is_known = subtype in WRITTEN and message["type"] == "message"
        if post.text or not more or not is_known:
            kind = MEDIA if files and not post.text else post.kind
            yield post._replace(kind=kind, unknown=None if is_known else subtype or message["type"])
        yield from more


def _is_index(export: Export) -> bool:
    """The lists of users, channels and the like."""
    is_at_top = export.lies_beside(*USERS) and export.lies_beside("channels.json", "dms.json", "groups.json")
    return export.file.format == "json" and is_at_top


def _users_file(export: Export) -> InputFile | None:
    places = (folder / name for folder in list(export.file.relative.parents)[1:] for name in USERS)
    return next(filter(None, map(export.file.neighbours.get, places)), None)


@lru_cache(maxsize=1)
def _names(users: InputFile) -> dict[str, str]:
    return {
        user["id"]: user.get("name", user["id"]) for _, user in JsonFile(users).items("item") if "id" in user
    }


def _shown(found: re.Match[str], names: dict[str, str]) -> str:
    target, label = found.groups()
    if target.startswith("@"):
        return f"@{names.get(target[1:], label or target[1:])}"
    if target.startswith("#"):
        return f"#{label or target[1:]}"
    return label or re.sub("^!", "@", target)
