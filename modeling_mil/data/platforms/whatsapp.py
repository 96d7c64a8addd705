"""A WhatsApp chat, exported as text on iOS or Android."""

import logging
import re
from collections.abc import Iterator
from datetime import datetime

from . import DELETED, MEDIA, NOTICE, Export, Post, iso, left_out

logger = logging.getLogger(__name__)
TITLE = "WhatsApp"
MARK = "\u200e"  # on iOS, it starts what the app itself wrote
STAMP = re.compile(
    r"[\u200e\u200f]*(?P<ios>\[)?(?P<written>(?P<first>\d{1,4})(?P<gap>[./-]) ?"
    r"(?P<second>\d{1,2})[./-] ?(?P<third>\d{1,4})\.?,? "
    r"(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<seconds>\d\d))?"
    r"(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\.?)?)(?(ios)\] | - )",
)
GONE = {"<Media omitted>": MEDIA, "This message was deleted": DELETED, "You deleted this message": DELETED}
EDITED = re.compile(r" ?\u200e?<This message was edited>\Z")
ANDROID_NOTICE = re.compile(r'[^"“]*\b(created|changed|added)\b[^"“]*["“]')  # it may go on to quote a colon


def recognises(export: Export) -> bool:
    return export.is_text and bool(STAMP.match(export.file.start.lstrip()))


def read(export: Export) -> Iterator[Post]:
    order = export.file.options.date_order or _date_order(export)
    stamp, lines = None, list[str]()
    for line in export.lines():
        if found := STAMP.match(line):
            if stamp:
                yield _post(export.name, stamp, lines, order)
            stamp, lines = found, [line[found.end() :]]
        elif stamp or line.strip():
            if not stamp:
                raise ValueError("a line with no time")
            lines.append(line)
    if stamp:
        yield _post(export.name, stamp, lines, order)


def _date_order(export: Export) -> str | None:
    """None where nothing in the file tells."""
    has_dots = could_differ = False
    for found in filter(None, map(STAMP.match, export.lines())):
        first, second = int(found["first"]), int(found["second"])
        if max(first, second) > 12:
            return "ymd" if first > 31 else "dmy" if first > 12 else "mdy"
        has_dots, could_differ = found["gap"] == ".", could_differ or first != second
    if has_dots or not could_differ:
        return "dmy"
    logger.warning(
        "%s could have the day or the month first, so its times stay as written. Give "
        "--date_order dmy or mdy.",
        export.file.name,
    )
    return None


def _post(chat: str, stamp: re.Match[str], lines: list[str], order: str | None) -> Post:
    author, colon, first = lines[0].partition(": ")
    if not colon or ANDROID_NOTICE.match(author):
        return left_out(NOTICE)
    text = EDITED.sub("", "\n".join([first, *lines[1:]]).rstrip("\n"))
    if text.startswith(MARK):
        text = "\n".join(lines[1:])  # a caption
        if not text.strip():
            return left_out(NOTICE)
    time = _time(stamp, order) if order else stamp["written"]
    return Post(
        chat, text, author.lstrip("~\u200e").strip("\u202a\u202c").strip(), None, time, GONE.get(text)
    )


def _time(stamp: re.Match[str], order: str) -> str:
    date = dict(zip(order, (int(stamp[key]) for key in ("first", "second", "third")), strict=True))
    hour = int(stamp["hour"]) % 12 + 12 * (stamp["half"] in "Pp") if stamp["half"] else int(stamp["hour"])
    year = date["y"] + 2000 * (date["y"] < 100)
    return iso(datetime(year, date["m"], date["d"], hour, int(stamp["minute"]), int(stamp["seconds"] or 0)))
