"""DiscordChatExporter's JSON and CSV."""

import re
from collections.abc import Iterator

from ..formats.tables import table_records
from . import BOT, NOTICE, Export, Post, has, utc

TITLE = "Discord"
HEADER = re.compile(
    r'("?sep=.\s+)?'
    + r"\W+".join(['"?AuthorID', "Author", "Date", "Content", "Attachments", r"Reactions\W*?[\r\n]"])
)
WRITTEN = ("Default", "Reply")
NOTICES = ("Joined the server.", "Pinned a message.", "Started a thread.")  # a CSV marks them in no other way


def recognises(export: Export) -> bool:
    return has(export.top, "guild", "channel", "messages") or _is_table(export)


def read(export: Export) -> Iterator[Post]:
    if _is_table(export):
        for row in export.followed(table_records(export.file)):
            kind = NOTICE if row["Content"] in NOTICES else None
            yield Post(export.name, row["Content"], row["Author"], None, utc(row["Date"]), kind)
        return
    channel = export.top["channel"]["id"]
    for message in export.items("messages.item"):
        author = message["author"]
        kind = NOTICE if message["type"] not in WRITTEN else BOT if author.get("isBot") else None
        yield Post(
            channel, message["content"], author["name"], message["id"], utc(message["timestamp"]), kind
        )


def _is_table(export: Export) -> bool:
    return export.is_text and bool(HEADER.match(export.file.start.lstrip()))
