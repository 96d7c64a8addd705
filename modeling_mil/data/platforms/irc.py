"""An IRC channel's log, as irssi writes it."""

import re
from collections.abc import Iterator
from datetime import datetime, time

from ..values import parse_time
from . import NOTICE, Export, Post, each, iso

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


def recognises(export: Export) -> bool:
    return any(DAY.match(line) or LINE.match(line) for line in export.first_lines()[:2])


def read(export: Export) -> Iterator[Post]:
    day = None

    def posts(line: str) -> Iterator[Post]:
        nonlocal day
        if found := DAY.match(line):
            day = parse_time(found[1])
        elif found := LINE.match(line):
            clock, author, text = found[1], found[2] or found[3], found[4]
            if not author and (said := next(filter(None, (own.match(text) for own in IN_NOTICES)), None)):
                author, text = said["author"], said["text"]
            when = iso(datetime.combine(day, time.fromisoformat(clock))) if day else clock
            yield Post(export.name, text, author, None, when, None if author else NOTICE)
        elif line.strip() and not line.startswith("--- Log closed"):
            yield Post(export.name, line, unknown="a line that irssi does not write")

    return each(export.lines(), posts, export.name)
