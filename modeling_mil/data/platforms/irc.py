"""An IRC channel's log, as irssi writes it."""

import re
from collections.abc import Iterator
from datetime import datetime, time

from ..values import parse_time
from . import NOTICE, Export, Post, iso

TITLE = "IRC"
DAY = re.compile(r"--- (?:Log opened|Day changed) (.*)")
LINE = re.compile(r"(\d\d:\d\d(?::\d\d)?) (?:<[ @+%&~]?([^>\s]+)> ?| \* (\S+) ?|(?=-))(.*)", re.DOTALL)


def recognises(export: Export) -> bool:
    first = export.file.start.lstrip().partition("\n")[0] if export.is_text else ""
    return bool(DAY.match(first) or LINE.match(first))


def read(export: Export) -> Iterator[Post]:
    day = None
    for line in export.lines():
        if found := DAY.match(line):
            day = parse_time(found[1])
        elif found := LINE.match(line):
            clock, author = found[1], found[2] or found[3]
            when = iso(datetime.combine(day, time.fromisoformat(clock))) if day else clock
            yield Post(export.name, found[4], author, None, when, None if author else NOTICE)
        elif line.strip() and not line.startswith("--- Log closed"):
            raise ValueError("a line that irssi does not write")
