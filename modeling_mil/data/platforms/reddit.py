"""Reddit's comments, as in the dumps of Pushshift and Arctic Shift."""

from collections.abc import Iterator

from . import BOT, DELETED, Export, Post, has, unescaped, utc

TITLE = "Reddit"
GONE = ("[deleted]", "[removed]")


def recognises(export: Export) -> bool:
    return has(export.first, "link_id", "body", "parent_id", "created_utc")


def read(export: Export) -> Iterator[Post]:
    for comment in export.records():
        body, author = comment["body"], comment.get("author")
        kind = DELETED if body in GONE else BOT if author == "AutoModerator" else None
        yield Post(
            comment["link_id"], unescaped(body), author, comment.get("id"), utc(comment["created_utc"]), kind
        )
