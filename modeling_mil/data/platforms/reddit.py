"""Reddit's comments and submissions, as in the dumps of Pushshift and Arctic Shift."""

import re
from collections.abc import Iterator
from typing import Any

from . import BOT, DELETED, Export, Post, each, unescaped, utc, words_in

TITLE = "Reddit"
GONE = re.compile(
    r"\[(deleted|removed|deleted by user)\]|\[ Removed by (Reddit|moderator)[^\]\n]*\](\([^)]*\)[^\]\n]*\])?"
)


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return export.holds("link_id", "body", "parent_id", "created_utc") or export.holds(
        "selftext", "title", "created_utc"
    )


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    return each(export.records(), _posts, export.name)


def _posts(entry: dict[str, Any]) -> Iterator[Post]:
    author = entry.get("author")
    is_comment = "link_id" in entry
    thread = entry["link_id"] if is_comment else f"t3_{entry['id']}"
    text, post_id = (entry["body"], entry.get("id")) if is_comment else (entry["selftext"], thread)
    post = Post(
        thread,
        unescaped(text),
        author,
        post_id,
        utc(entry["created_utc"]),
        BOT if author == "AutoModerator" else None,
        opens=not is_comment,
    )
    if is_comment:
        posts = [post]
    else:
        more = {"poll": words_in(entry.get("poll_data")), "captions": words_in(entry.get("gallery_data"))}
        posts = [*post.beside("title", unescaped(entry["title"])), post]
        posts += [extra for name, text in more.items() for extra in post.beside(name, text)]
    for post in posts:
        yield post._replace(kind=DELETED) if GONE.fullmatch(post.text) else post
