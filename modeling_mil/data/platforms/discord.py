"""DiscordChatExporter's JSON and CSV."""

import re
from collections.abc import Iterator

from ..columns import plain
from ..formats.tables import table_records
from . import BOT, NOTICE, Export, Post, has, utc

TITLE = "Discord"
COLUMNS = ("authorid", "author", "date", "content", "attachments", "reactions")
HEADER_LINES = 10
WRITTEN = ("Default", "Reply")
NOTICES = ("Joined the server.", "Pinned a message.", "Started a thread.")  # a CSV marks them in no other way


def recognises(export: Export) -> bool:
    return has(export.top, "guild", "channel", "messages") or _is_table(export)


def read(export: Export) -> Iterator[Post]:
    if _is_table(export):
        for row in map(_plainly_named, export.followed(table_records(export.file))):
            kind = NOTICE if row["content"] in NOTICES else None
            yield Post(export.name, row["content"], row["author"], None, utc(row["date"]), kind)
        return
    channel = export.top["channel"]["id"]
    for message in export.items("messages.item"):
        author = message["author"]
        kind = NOTICE if message["type"] not in WRITTEN else BOT if author.get("isBot") else None
        yield Post(
            channel, message["content"], author["name"], message["id"], utc(message["timestamp"]), kind
        )


def _is_table(export: Export) -> bool:
    """The header may lie under a title, and its columns in any order."""
    lines = export.file.start.splitlines()[:HEADER_LINES] if export.is_text and export.outline is None else []
    return any(has(dict.fromkeys(map(plain, re.split("[,;\t|]", line))), *COLUMNS) for line in lines)


def _plainly_named(row: dict[str, str]) -> dict[str, str]:
    return {plain(name): value for name, value in row.items()}
