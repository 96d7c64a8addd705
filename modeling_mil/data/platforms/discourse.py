"""A Discourse topic's JSON."""

import logging
import re
from collections.abc import Iterator

from . import NOTICE, Export, Post, has, utc

logger = logging.getLogger(__name__)
TITLE = "Discourse"
SMALL_ACTION = 3
BLOCKS = ["p", "pre", "li", "tr", "div", "aside", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"]


def recognises(export: Export) -> bool:
    return has(export.top.get("post_stream"), "posts")


def read(export: Export) -> Iterator[Post]:
    count = 0
    for post in export.items("post_stream.posts.item"):
        count += 1
        kind = NOTICE if float(post.get("post_type") or 0) == SMALL_ACTION else None
        yield Post(
            post["topic_id"],
            _text(post["cooked"]),
            post["username"],
            post["id"],
            utc(post["created_at"]),
            kind,
        )
    if (whole := len(export.json.value("post_stream.stream") or [])) > count:
        logger.warning(
            "%s holds %d of its topic's %d posts. Add ?print=true to its address, or save each ?page=N.",
            export.file.name,
            count,
            whole,
        )


def _text(html: str) -> str:
    """A quote becomes lines that start with `>`."""
    from bs4 import BeautifulSoup  # slow to import

    page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for title in page.select("aside.quote > .title"):
        title.decompose()
    for emoji in page.select("img.emoji"):
        emoji.replace_with(str(emoji.get("alt", "")))
    for line_break in page.find_all("br"):
        line_break.replace_with("" if str(line_break.next_sibling).startswith("\n") else "\n")
    for block in page.find_all(BLOCKS):
        block.insert_after("\n\n")
    for quote in reversed(page.find_all("blockquote")):
        quote.replace_with("\n".join(f"> {line}" for line in quote.get_text().split("\n") if line.strip()))
    return re.sub(r"\n{3,}", "\n\n", page.get_text()).strip()
