"""DiscordChatExporter's JSON and CSV."""

import re
from collections.abc import Iterator
from typing import Any

from ..columns import plain
from ..formats.tables import table_records
from . import BOT, MEDIA, NOTICE, Export, Post, each, has, joined, utc, words_in

TITLE = "Discord"
COLUMNS = ("authorid", "author", "date", "content", "attachments", "reactions")
HEADER_LINES = 10
# The exporter names the types that it knows, and numbers the others.
WRITTEN = ("Default", "Reply", "20", "21", "23", "ThreadStarterMessage")
RENAME = "ChannelNameChange"
AUTOMOD = ("24", "AutoModerationAction")
STOCK = (
    *(
        "RecipientAdd",
        "RecipientRemove",
        "Call",
        "ChannelIconChange",
        "ChannelPinnedMessage",
        "GuildMemberJoin",
    ),
    *("ThreadCreated", "PollResult", "8", "9", "10", "11", "12", "46"),
)
RENAMED = "Changed the channel name: "
NOTICES = ("Joined the server.", "Pinned a message.", "Started a thread.")  # a CSV marks them in no other way


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return has(export.top, "guild", "channel", "messages") or _is_table(export)


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    if _is_table(export):
        yield from each(
            export.followed(table_records(export.file)), lambda row: _row(export.name, row), export.name
        )
        return
    channel = export.top["channel"]
    title = channel.get("name") if "Thread" in str(channel.get("type")) else None
    for post in each(
        export.items("messages.item"), lambda message: _posts(channel["id"], message), channel["id"]
    ):
        if (
            title and post.author
        ):  # the export does not say who named a thread, and its first message is theirs
            yield Post(channel["id"], title, post.author, f"{channel['id']}/title", post.time)
            title = None
        yield post
    for name, text in (("title", title), ("topic", channel.get("topic"))):
        if text:
            yield Post(channel["id"], text, None, f"{channel['id']}/{name}")


def _posts(channel: str, message: dict[str, Any]) -> Iterator[Post]:
    author = message["author"]
    kind = str(message["type"])
    why = None
    if kind in STOCK:
        why = NOTICE
    elif author.get("isBot") and kind not in AUTOMOD:
        why = BOT
    post = Post(channel, message["content"], author["name"], message["id"], utc(message["timestamp"]), why)
    if why == NOTICE:
        yield post
        return
    more: list[Post] = []
    if forwarded := message.get("forwardedMessage"):
        more += post.beside("forwarded", joined([forwarded.get("content"), _embedded(forwarded)]))
    if poll := message.get("poll"):
        more += post.beside("poll", words_in(poll))
    if message.get("embeds"):
        more += post.beside("embeds", _embedded(message, has_fields=kind not in AUTOMOD))
    if kind == RENAME:
        post = post._replace(text=post.text.removeprefix(RENAMED))
    elif kind not in WRITTEN + AUTOMOD:
        post = post._replace(unknown=kind)
    if post.text or post.unknown or not more:
        has_media = not post.text and (message.get("attachments") or message.get("stickers"))
        yield post._replace(kind=MEDIA) if has_media else post
    yield from more


def _embedded(message: dict[str, Any], has_fields: bool = True) -> str:
    """An embed with an address is a link's preview. AutoMod's fields name its rule."""
    embeds = [embed for embed in message.get("embeds") or () if not embed.get("url")]
    return joined(words_in(embed) if has_fields else embed.get("description") for embed in embeds)


def _row(channel: str, cells: dict[str, str]) -> Iterator[Post]:
    row = {plain(name): value for name, value in cells.items()}
    kind = None
    if row["content"] in NOTICES:
        kind = NOTICE
    elif row.get("attachments") and not row["content"]:
        kind = MEDIA
    yield Post(channel, row["content"].removeprefix(RENAMED), row["author"], None, utc(row["date"]), kind)


def _is_table(export: Export) -> bool:
    """The header may lie under a title, and its columns in any order."""
    lines = export.file.start.splitlines()[:HEADER_LINES] if export.is_text and export.outline is None else []
    return any(has(dict.fromkeys(map(plain, re.split("[,;\t|]", line))), *COLUMNS) for line in lines)
