"""An IRC channel's log, as irssi writes it or as the protocol's raw lines, with Twitch's tags."""

import re
from collections.abc import Iterator
from datetime import datetime, time

from ..values import parse_time
from . import NOTICE, Export, Post, each, iso, utc

TITLE = "IRC"
DAY = re.compile(r"--- (?:Log opened|Day changed) (.*)")
LINE = re.compile(r"(\d\d:\d\d(?::\d\d)?) (?:<[ @+%&~]?([^>\s]+)> ?| \* (\S+) ?|(?=-))(.*)", re.DOTALL)
# A kick, a part, a quit, a topic and a /notice hold someone's words. A server writes some reasons itself.
STOCK = (
    r"(?:Ping timeout|Read error|Remote host|Connection (?:closed|reset)|Client Quit|Excess "
    r"Flood|\*\.net|Changing host|Leaving\])"
)
IN_NOTICES = [
    re.compile(r"-!- \S+ was kicked from \S+ by (?P<author>\S+) \[(?P<text>.+)\]$"),
    re.compile(
        rf"-!- (?P<author>\S+) \[\S*\] has (?:left \S+|quit) \[(?:Quit: )?+(?!{STOCK})(?P<text>.+)\]$"
    ),
    re.compile(r"-!- (?P<author>\S+) changed the topic of \S+ to: (?P<text>.+)"),
    re.compile(r"-(?P<author>[^\s:(!]+)(?:[:(]\S*)?- (?P<text>.+)"),
]
# A logger may put a time before a raw line.
RAW = re.compile(
    r"(?:\[?(?P<logged>\d[^ ]*(?: \d[^ \]]*)?)\]? (?:[—>-] )?)?(?:@(?P<tags>\S+=\S*) )?"
    r"(?::(?P<nick>[^\s!]+)(?P<host>!\S+)? |(?=P[IO]NG ))(?P<command>[A-Z]{3,}|\d{3})"
    r"(?P<targets>(?: [^:\s]\S*)*)(?: :(?P<text>.*))?\s*$"
)
SAID = ("PRIVMSG", "WHISPER", "USERNOTICE", "CLEARMSG")  # a user's words, whoever sends the line
WORDLESS = ("JOIN", "MODE", "NICK")


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    return any(pattern.match(line) for pattern in (DAY, LINE, RAW) for line in export.first_lines()[:2])


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    day = None

    def posts(line: str) -> Iterator[Post]:
        nonlocal day
        if found := DAY.match(line):
            day = parse_time(found[1])
        elif found := LINE.match(line):
            clock = found[1]
            author = found[2] or found[3]
            text = found[4]
            if not author and (
                said := next(filter(None, (pattern.match(text) for pattern in IN_NOTICES)), None)
            ):
                author = said["author"]
                text = said["text"]
            when = iso(datetime.combine(day, time.fromisoformat(clock))) if day else clock
            yield Post(
                export.name,
                text,
                author,
                None,
                when,
                NOTICE if text.startswith("-!-") and not author else None,
            )
        elif found := RAW.match(line):
            yield _raw(export.name, found)
        elif line.strip() and not line.startswith("--- Log closed"):
            yield Post(export.name, line, unknown="a line that is not IRC")

    return each(export.lines(), posts, export.name)


def _raw(name: str, line: re.Match[str]) -> Post:
    tags = dict(tag.partition("=")[::2] for tag in (line["tags"] or "").split(";"))
    targets = line["targets"].split()
    text = line["text"] or (" ".join(targets[1:]) if line["command"] == "PRIVMSG" else "")
    has_words = line["command"] in SAID or (line["host"] and line["command"] not in WORDLESS)
    logged = line["logged"] and line["logged"].replace("_", "T")
    return Post(
        targets[0] if targets and targets[0].startswith("#") else name,
        text.removeprefix("\x01ACTION ").strip("\x01"),
        tags.get("login") or line["nick"],
        tags.get("id"),
        utc(tags.get("tmi-sent-ts") or tags.get("time")) or logged,
        None if has_words and text else NOTICE,
    )
