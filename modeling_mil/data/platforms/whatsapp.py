"""A WhatsApp chat, exported as text on iOS or Android."""

import logging
import re
from collections.abc import Iterator
from datetime import datetime

from ..half_days import hour_of_day
from . import DELETED, MEDIA, NOTICE, Export, Post, iso, left_out

logger = logging.getLogger(__name__)
TITLE = "WhatsApp"
MARK = "\u200e"  # on iOS, it starts what the app itself wrote
# Digits may be of any script. Words on either side of the clock may tell the half of the day.
STAMP = re.compile(
    r"[\u200e\u200f]*(?P<ios>\[)?[\u200e\u200f]*(?P<written>(?P<first>\d{1,4})\u200f?(?P<gap>[./年-])\s?"
    r"(?P<second>\d{1,2})\u200f?[./月-]\s?(?P<third>\d{1,4})[.日]?[,،]?\s(?P<before>[^\d:\]]{0,16}?)"
    r"(?P<hour>\d{1,2})(?:[:.]| ?h ?)(?P<minute>\d\d)(?:[:.](?P<seconds>\d\d))?"
    r"(?P<after>[^\d:\]]{0,18}?))(?(ios)\]\s|\s[-–]\s)",
)
# After the author. A name may hold a colon too, as in a smiley or a time.
COLONS = [re.compile(r"(?<=.)[:：](?:\s|$|(?=[^\W\d]))"), re.compile(r"(?<=.)[:：]")]
QUOTATION = re.compile(r"[\"“„«「]")
GONE = ("This message was deleted", "You deleted this message")
EDITED = re.compile(r" ?\u200e?<This message was edited>\Z")
# Only the English app's own words are known. In another language they are scored, which does no harm.
ATTACHED = re.compile(
    r"\u200e?(?:\S+\.\w+ \(file attached\)|<Media omitted>)$|(?:\S+\.\w+ (?:• .* )?)?\u200e(?:<attached: "
    r"[^>]+>|\w+(?: \w+)? omitted)$",
    re.MULTILINE,
)
POLL = re.compile(r"^\u200e?(?:POLL:\n?|OPTION: (.*) \(\d+ votes?\)$)", re.MULTILINE)
IOS_NOTICE = re.compile(
    r"\u200e(?:Messages (?:and calls|to this (?:chat|group)) are .*encrypt.*|(?:Missed |Silenced )?(?:group "
    r")?(?:[Vv]oice|[Vv]ideo) call\b[^\n]{0,40}"
    r"|Location: \S+|Waiting for this message\..*|You're now an admin|[^\n]{1,40}? (?:left|is a "
    r"contact\.|was added|created this group|pinned a message"
    r"|joined using this group's invite link|(?:changed|deleted) (?:this group's icon|the group "
    r"description|their phone number.*)"
    r"|turned (?:on|off) disappearing messages.*|(?:added|removed) (?:you|\u202a?[~+A-Z][^\n]{0,60}))|Your "
    r"security code with .*)\Z"
)
GROUP_NAME = re.compile(
    r'\u200e?(?P<author>[^"“:]+?) (?:created (?:the )?group|changed the (?:subject|group name)(?: from '
    r'["“].*["”])? to) ["“](?P<text>.+)["”]\Z'
)
ANDROID_NOTICE = re.compile(r'[^"“]*\b(created|changed|added)\b[^"“]*["“]')  # it may go on to quote a colon


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return any(STAMP.match(line.lstrip()) for line in export.first_lines()[:2])


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    order = export.file.options.date_order or _date_order(export)
    stamp = None
    lines = list[str]()
    for line in export.lines():
        if found := STAMP.match(line):
            if stamp:
                yield _post(export.name, stamp, lines, order)
            stamp = found
            lines = [line[found.end() :]]
        elif stamp:
            lines.append(line)
        elif line.strip():
            yield Post(export.name, line, unknown="a line with no time")
    if stamp:
        yield _post(export.name, stamp, lines, order)


def _date_order(export: Export) -> str | None:
    """Tell the order of day, month and year from the file's dates. Gives None if they don't tell."""
    has_dots = could_differ = False
    for found in filter(None, map(STAMP.match, export.lines())):
        first = int(found["first"])
        second = int(found["second"])
        if first > 31:
            return "ymd"
        if first > 12:
            return "dmy"
        if second > 12:
            return "mdy"
        has_dots = found["gap"] == "."
        could_differ = could_differ or first != second
    if has_dots or not could_differ:
        return "dmy"
    logger.warning(
        "%s could have the day or the month first, so its times stay as written. Give --date_order dmy or "
        "mdy.",
        export.file.name,
    )
    return None


def _post(chat: str, stamp: re.Match[str], lines: list[str], order: str | None) -> Post:
    colon = next(filter(None, (pattern.search(lines[0]) for pattern in COLONS)), None)
    author, first = (lines[0][: colon.start()], lines[0][colon.end() :]) if colon else ("", "")
    is_notice = not colon or ANDROID_NOTICE.match(author)
    text = "\n".join(lines if is_notice else [first, *lines[1:]]).rstrip()
    if (is_notice or text.startswith(MARK)) and (named := GROUP_NAME.match(text)):
        author = named["author"]
        text = named["text"]
    elif is_notice and (QUOTATION.search(text) or "\n" in text):  # it may quote a name or a description
        return Post(chat, text, time=_time(stamp, order))
    elif is_notice or (text.startswith(MARK) and _is_ios_notice(author, text)):
        return left_out(NOTICE)
    words = EDITED.sub("", text) if text.endswith(">") else text
    if MARK in words or words.startswith("POLL:") or "(file attached)" in words or "<Media omitted>" in words:
        words = POLL.sub(lambda found: found[1] or "", ATTACHED.sub("", words)).replace(MARK, "").strip()
    kind = None
    if words.rstrip(".") in GONE:
        kind = DELETED
    elif text and not words:
        kind = MEDIA
    return Post(
        chat, words, author.lstrip("~\u200e").strip("\u202a\u202c").strip(), None, _time(stamp, order), kind
    )


def _is_ios_notice(author: str, text: str) -> bool:
    return bool(IOS_NOTICE.match(text)) or text.startswith(
        (f"{MARK}{author} added ", f"{MARK}{author} removed ")
    )


def _time(stamp: re.Match[str], order: str | None) -> str:
    """Read a time stamp. One that can't be read is kept as it was written."""
    try:
        return _read_time(stamp, order) if order else stamp["written"]
    except ValueError:
        return stamp["written"]


def _read_time(stamp: re.Match[str], order: str) -> str:
    date = dict(zip(order, (int(stamp[key]) for key in ("first", "second", "third")), strict=True))
    hour = hour_of_day(hour_of_day(int(stamp["hour"]), stamp["before"]), stamp["after"])
    year = date["y"] + 2000 * (date["y"] < 100)
    return iso(datetime(year, date["m"], date["d"], hour, int(stamp["minute"]), int(stamp["seconds"] or 0)))
