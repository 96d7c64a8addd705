"""A Slack workspace's export: a folder for each channel, and in it a file for each day."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..formats.json_files import JsonFile
from ..input_file import InputFile
from . import BOT, NOTICE, Export, Post, has, unescaped, utc

TITLE = "Slack"
USERS = "users.json"
WRITTEN = (None, "thread_broadcast", "file_share", "file_comment", "me_message")
MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def recognises(export: Export) -> bool:
    is_day = isinstance(export.outline, list) and (
        has(export.first, "ts", "type") or (not export.outline and _users_file(export))
    )
    return bool(is_day) or _is_index(export)


def read(export: Export) -> Iterator[Post]:
    if _is_index(export):
        return
    users = _users_file(export)
    names = _names(users) if users else {}
    channel = export.file.relative.parent.name or export.name
    for message in export.records():
        subtype, user = message.get("subtype"), message.get("user")
        is_bot = subtype == "bot_message" or (subtype in WRITTEN and message.get("bot_id"))
        yield Post(
            f"{channel}/{message['thread_ts']}" if message.get("thread_ts") else channel,
            unescaped(MARKUP.sub(lambda found: _shown(found, names), message.get("text") or "")),
            names.get(user, user or message.get("username")),
            message["ts"],
            utc(message["ts"]),
            BOT if is_bot else None if subtype in WRITTEN else NOTICE,
        )


def _is_index(export: Export) -> bool:
    """The lists of users, channels and the like."""
    return export.file.format == "json" and export.lies_beside(USERS) and export.lies_beside("channels.json")


def _users_file(export: Export) -> InputFile | None:
    return export.file.neighbours.get(export.file.relative.parent.parent / USERS)


@lru_cache(maxsize=1)
def _names(users: InputFile) -> dict[str, str]:
    return {user["id"]: user["name"] for _, user in JsonFile(users).items("item")}


def _shown(found: re.Match[str], names: dict[str, str]) -> str:
    target, label = found.groups()
    if target.startswith("@"):
        return f"@{names.get(target[1:], label or target[1:])}"
    if target.startswith("#"):
        return f"#{label or target[1:]}"
    return label or re.sub("^!", "@", target)
