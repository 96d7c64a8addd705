"""A Discourse topic's JSON."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from . import DELETED, NOTICE, Export, Post, each, has, utc

logger = logging.getLogger(__name__)
TITLE = "Discourse"
KINDS = ("1", "2", "3", "4")
SMALL_ACTION = "3"
STOCK_ACTIONS = ("autoclosed", "autobumped", "split_topic")  # the forum writes their text
BLOCKS = ["p", "pre", "li", "tr", "div", "aside", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"]


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return has(export.top.get("post_stream"), "posts")


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    title = export.json.value("title")
    count = 0
    hidden = 0

    def posts(entry: dict[str, Any]) -> Iterator[Post]:
        nonlocal count, hidden
        post = Post(
            entry["topic_id"],
            _text(entry["cooked"] or ""),
            entry["username"],
            entry["id"],
            utc(entry["created_at"]),
        )
        count += 1
        hidden += bool(entry.get("cooked_hidden"))
        kind = str(entry.get("post_type") or 1)
        if str(entry.get("post_number")) == "1":
            yield from post.beside("title", title)
        is_gone = entry.get("cooked_hidden") or (
            entry.get("user_deleted") and re.fullmatch(r"\([^\n]*\)", post.text)
        )
        is_stock = kind == SMALL_ACTION and (
            not post.text or str(entry.get("action_code")).startswith(STOCK_ACTIONS)
        )
        why = None
        if is_gone:
            why = DELETED
        elif is_stock:
            why = NOTICE
        yield post._replace(kind=why, unknown=None if kind in KINDS else f"post_type {kind}")
        yield from post.beside("edit_reason", entry.get("edit_reason"))

    yield from each(export.items("post_stream.posts.item"), posts, export.json.value("id") or export.name)
    if hidden:
        logger.warning(
            "%s has %d hidden posts, whose words only staff can see. Export it as staff.",
            export.file.name,
            hidden,
        )
    if (whole := len(export.json.value("post_stream.stream") or [])) > count:
        logger.warning(
            "%s holds %d of its topic's %d posts. Add ?print=true to its address, or save each ?page=N.",
            export.file.name,
            count,
            whole,
        )


def _text(html: str) -> str:
    """A quote becomes lines that start with `>`. A link's preview is not the author's."""
    from bs4 import BeautifulSoup  # slow to import

    page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for not_theirs in page.select("aside.quote > .title, aside.onebox, .poll-info, .lightbox .meta"):
        not_theirs.extract()
    for emoji in page.select("img.emoji"):
        emoji.replace_with(str(emoji.get("alt", "")))
    for line_break in page.find_all("br"):
        line_break.replace_with("" if str(line_break.next_sibling).startswith("\n") else "\n")
    for block in page.find_all(BLOCKS):
        block.insert_after("\n\n")
    for quote in reversed(page.find_all("blockquote")):
        quote.replace_with("\n".join(f"> {line}" for line in quote.get_text().split("\n") if line.strip()))
    return re.sub(r"\n{3,}", "\n\n", page.get_text()).strip()
