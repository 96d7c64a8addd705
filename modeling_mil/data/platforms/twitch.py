"""A stream's chat, as TwitchDownloader saves it in JSON or as text."""

import re
from collections.abc import Iterator
from typing import Any

from . import NOTICE, Export, Post, each, has, utc

TITLE = "Twitch"
LINE = re.compile(
    r"\[(\d+:\d\d:\d\d|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC)\]\s([^\s:]+(?: \(\w+\))?):\s(.*)", re.DOTALL
)
# Twitch's own words after a name. The person's may follow them.
STOCK = re.compile(
    r"(?: subscribed (?:with Prime|at Tier \d)\."
    r"| They.ve subscribed for \d+ months?(?:, currently on a \d+ month streak)?!"
    r"| gifted (?:a|\d+ months of) Tier \d (?:sub )?to \w+[!.]"
    r"| is gifting \d+ Tier \d Subs to \w+.s community!"
    r"| (?:This is their first Gift Sub|They have given \d+ Gift Subs|They.ve gifted a total of \d+) in the "
    r"channel!"
    r"| is continuing the Gift Sub they got from [\w ]{1,25}!"
    r"| is paying forward the Gift they got from [\w ]{1,25} to [\w ]{1,25}!"
    r"| converted from a Prime sub to a Tier \d sub!"
    r"| watched \d+ consecutive streams(?: this month)? and sparked a watch streak!)+ ?"
)
RAID = re.compile(r"\d+ raiders? from \w+ ha(?:ve|s) joined! ?")


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    is_json = has(export.top, "streamer", "comments") or export.holds(
        "commenter", "message", under="comments"
    )
    return is_json or _is_text(export)


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    if _is_text(export):
        return each(filter(str.strip, export.lines()), lambda line: _line(export.name, line), export.name)
    video = export.json.value("video.id") or export.name
    return each(export.items("comments.item"), lambda comment: _comment(video, comment), video)


def _is_text(export: Export) -> bool:
    return any(map(LINE.match, export.first_lines()[:2]))


def _line(video: str, line: str) -> Iterator[Post]:
    if not (found := LINE.match(line)):
        yield Post(video, line, unknown="a line with no time")
        return
    time = utc(found[1]) if found[1].endswith("UTC") else found[1]
    yield _without_stock(Post(video, found[3], found[2], None, time), found[2])


def _comment(video: str, comment: dict[str, Any]) -> Iterator[Post]:
    commenter = comment["commenter"] or {}
    post = Post(
        video, comment["message"]["body"], commenter.get("name"), comment["_id"], utc(comment["created_at"])
    )
    yield _without_stock(post, commenter.get("name"), commenter.get("display_name"), "An anonymous user")


def _without_stock(post: Post, *names: str | None) -> Post:
    stock = RAID.match(post.text)
    for name in names:
        if name and post.text[: len(name)].lower() == name.lower():
            stock = stock or STOCK.match(post.text, len(name))
    if not stock:
        return post
    text = post.text[stock.end() :]
    return post._replace(text=text, kind=None if text.strip() else NOTICE)
