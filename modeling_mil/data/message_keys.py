"""The one rule for which message a decision is about, for the page, the commands and the queue.

A message's `identity` is a hash of all that is known of it: its id, author, time and text. That alone is
certain only with a dated time, or an id that can't have been used before. Any other identity ends in `@` and
the state of the whole conversation as the reviewer saw it. It matches only a conversation that still begins
with all of those messages. When in doubt, a message is shown again.

A message also has a shorter `key`, which stays the same when its text is edited. Decisions of formats 1 and 2
have only a key.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

from ..records import Bag

UNIQUE_ID = 6  # characters; in formats 1 and 2, a shorter message id may count from 1 in each conversation
# A long number, or a hash. A counter, such as `17` or `msg-0017`, may start again on another day.
NEVER_REUSED = re.compile(r"[1-9]\d{6}|(?=[^\W_]{6})[^\W\d_]*\d+[^\W\d_]|[^\W\d_]{16}")
DATE_AND_CLOCK = re.compile(
    r"(\d{1,4})\D{1,2}(\d{1,2})\D{1,2}(\d{1,4})\D+(\d{1,2})(?:[:.]| ?h ?)(\d\d)(?:[:.](\d\d)(?:\.(\d+))?)?"
)
OTHER_DATED_TIME = re.compile(r"\d{9}|\d{4}.*\d:\d\d|\d:\d\d.*\d{4}")  # Unix time, or a year with a clock
SEEN = "@"


class Origin(NamedTuple):
    """Which conversation some messages are in, as far as the input tells."""

    name: str
    is_position: bool = False  # its id is only its place in the file, which moves as the export grows
    twin: str = ""  # sets apart such conversations that begin alike


class Origins:
    """Gives the origin of each conversation of one input. Ask it about every one, in their order."""

    def __init__(self) -> None:
        self.place = -1
        self.openings: Counter[str] = Counter()
        self.earlier_rows = ""

    def of(self, bag: Bag) -> Origin:
        """Give the origin of the input's next conversation."""
        self.place += 1
        is_position = bag["id"] == str(self.place)
        is_lone = len(bag["texts"]) == 1
        is_row = is_lone and (is_position or bag.get("instance_ids") == [bag["id"]])
        if not (is_position or is_row):
            return Origin(bag["id"])
        opening = _facts(bag)[0]
        self.openings[opening] += 1
        twin = f"#{self.openings[opening]}" if is_position else ""
        if not is_row:
            return Origin(twin, is_position, twin)
        # A row of a plain list has no conversation to vouch for it, so the rows before it do.
        self.earlier_rows = text_hash(self.earlier_rows + opening)
        return Origin(self.earlier_rows, is_position, twin)


class Identities(NamedTuple):
    """The names by which decisions know one conversation's messages."""

    of_messages: list[str]
    states: list[str]  # the conversation after each message; empty where every identity is certain

    @classmethod
    def of(cls, bag: Bag, origin: Origin) -> "Identities":
        """Work out the identity of each message of a conversation."""
        facts = _facts(bag)
        gaps = repeat(None)
        pairs = zip(facts, bag.get("instance_ids") or gaps, bag.get("instance_times") or gaps, strict=False)
        is_certain = [_is_certain(message_id, time) for _, message_id, time in pairs]
        states = [text_hash(origin.name)]
        for fact in () if all(is_certain) else facts:
            states.append(text_hash(states[-1] + fact))
        names = [
            f"m{text_hash(fact)}" if certain else f"m{text_hash(origin.name + fact)}{SEEN}{states[-1]}"
            for fact, certain in zip(_numbered(facts), is_certain, strict=True)
        ]
        return cls(names, states[1:])


def stem_of(identity: str) -> str:
    """Give the part of an identity that stays the same as its conversation grows."""
    return identity.partition(SEEN)[0]


def still_holds(identity: str, states: Iterable[str]) -> bool:
    """Say whether a conversation with these states is the one that the identity was made in."""
    seen = identity.partition(SEEN)[2]
    return not seen or seen in states


def text_hash(text: str) -> str:
    """Give the short hash that stands for a text in decisions."""
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def moment(time: str | None) -> str:
    """Reduce a time to what every reading of it shares, whichever way its date and its half day are read."""
    if not (time and (found := DATE_AND_CLOCK.search(time))):
        return time or ""
    *date, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    return repr((sorted(number % 100 for number in date), hour % 12, minute, second, found[7] or ""))


def _is_certain(message_id: str | None, time: str | None) -> bool:
    is_dated = time and (DATE_AND_CLOCK.search(time) or OTHER_DATED_TIME.search(time))
    return bool(is_dated or (message_id and NEVER_REUSED.search(message_id)))


def _facts(bag: Bag) -> list[str]:
    ids, authors, times = (
        bag.get(f"instance_{name}") or repeat(None) for name in ("ids", "authors", "times")
    )
    return [
        ascii((message_id or "", author or "", moment(time), text))
        for text, message_id, author, time in zip(bag["texts"], ids, authors, times, strict=False)  # type: ignore[call-overload]
    ]


def instance_keys(bag: Bag, id_is_position: bool = False) -> list[str]:
    """Give each message its key.

    Where neither the conversation nor the message has anything to be known by, what came before counts.
    """
    gaps = [None] * len(bag["texts"])
    keys = []
    before = ""
    ids = bag.get("instance_ids")
    authors = bag.get("instance_authors")
    times = bag.get("instance_times")
    for text, message_id, author, time in zip(
        bag["texts"], ids or gaps, authors or gaps, times or gaps, strict=True
    ):
        if message_id:
            keys.append(f"id:{message_id}")
        elif author or time:
            keys.append(f"{'timed' if time else 'by'}:{text_hash(repr((author or '', time or '', text)))}")
        else:
            keys.append(f"text:{text_hash(before + text)}")
            before = keys[-1] if id_is_position else ""
    return _numbered(keys)


def first_format_keys(bag: Bag) -> list[str]:
    """Give each message the key that it had in decisions of format 1."""
    pairs = zip(bag["texts"], bag.get("instance_ids") or repeat(None), strict=False)
    return _numbered(
        f"id:{message_id}" if message_id else f"text:{text_hash(text)}" for text, message_id in pairs
    )


def first_message_key(key: str) -> str:
    """Name a conversation after its first message, since its position moves as the export grows."""
    return f"first:{key}"


def may_follow(key: str, old_bag_id: str, new_bag_id: str) -> bool:
    """Say whether a decision follows its message into a conversation of another id.

    It does if no other message can have that key, or if the conversation is a piece of the same channel.
    """
    if key.startswith("timed:") or (key.startswith("id:") and len(key) - len("id:") >= UNIQUE_ID):
        return True
    channel = old_bag_id.rpartition("/")[0] or old_bag_id
    # The ids of some stored decisions are names that were cut at their first dot.
    is_piece = new_bag_id.startswith((f"{old_bag_id}/", f"{old_bag_id}."))
    return is_piece or (not key.startswith("id:") and channel in (new_bag_id, new_bag_id.rpartition("/")[0]))


def _numbered(keys: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for key in keys:
        seen[key] += 1
        numbered.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
    return numbered
