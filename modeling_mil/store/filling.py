"""Adding conversations to the queue. One that is there already gains its new messages, edits and flags."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count as counting
from itertools import islice
from typing import Any

import sqlalchemy as sa

from .database import Database, next_number
from .marking import Marking
from .rows import Row, Rows, message_row
from .tables import conversations, digest_of, highlights, messages, tags

CONVERSATIONS_AT_ONCE = 200  # in a transaction, so that reviewers' saves get their turn
FOLLOWING = 20  # clear messages are kept this far after a marked one, as its context
VALUES_AT_ONCE = 900  # in one statement; an older SQLite takes 999


@dataclass
class Arrival:
    """`bag` is a prediction, with the keys of `for_review`."""

    bag: dict[str, Any]
    twin: str = ""  # sets apart two conversations that have no id, and begin alike
    reason: str | None = None  # of a report, which may be empty
    reported: int | None = None  # the place of the message that the report names
    weights: dict[int, float] = field(default_factory=dict)  # of the messages that a sample drew, by place
    draw: str = "live"

    def __post_init__(self) -> None:
        self.digest = digest_of(self.bag["key"] + self.twin)
        self.is_wanted = self.bag["flagged"] or self.reason is not None or bool(self.weights)


def add_all(database: Database, arrivals: Iterable[Arrival]) -> Counter[str]:
    counts, left = Counter[str](), iter(arrivals)
    while batch := list(islice(left, CONVERSATIONS_AT_ONCE)):
        counts.update(add(database, batch))
    database.refresh_statistics()
    return counts


def add(database: Database, arrivals: Sequence[Arrival]) -> list[str]:
    """In one transaction. Each is "added", "merged" into one that was there, or left out as "clear"."""
    if not any(arrival.is_wanted for arrival in arrivals):
        with database.reading() as connection:
            if not _found(connection, conversations, {arrival.digest for arrival in arrivals}):
                return ["clear"] * len(arrivals)
    with database.writing() as connection:
        filling = _Filling(connection, arrivals)
        outcomes = [filling.take(arrival) for arrival in arrivals]
        filling.finish()
    return outcomes


class _Filling:
    """It reads what it needs at the start and writes at the end, so a batch costs few statements."""

    def __init__(self, connection: sa.Connection, arrivals: Sequence[Arrival]) -> None:
        self.connection, self.rows = connection, Rows(connection)
        self.marking = Marking(self.rows)
        stored = _found(connection, conversations, {arrival.digest for arrival in arrivals})
        self.conversations = {own["digest"]: own for own in stored}
        self.changed: dict[str, Row] = {}
        wanted = {
            digest_of(arrival.digest, key)
            for arrival in arrivals
            if arrival.digest in self.conversations
            for message in arrival.bag["instances"]
            for key in {message["key"], message["old_key"]}
        }
        self.versions: dict[str, list[Row]] = defaultdict(list)
        for own in _found(connection, messages, wanted):
            self.versions[own["digest"]].append(own)
        self.numbers = {table: _numbers(connection, table) for table in (conversations, messages)}

    def take(self, arrival: Arrival) -> str:
        bag, conversation = arrival.bag, self.conversations.get(arrival.digest)
        outcome = "merged" if conversation else "added"
        if not (conversation or arrival.is_wanted):
            return "clear"
        if not conversation:
            names = {
                "digest": arrival.digest,
                "id": bag["id"],
                "key": bag["key"],
                "length": 0,
                "last_marked": 0,
            }
            conversation = self.rows.add(conversations, number=next(self.numbers[conversations]), **names)
            self.conversations[arrival.digest] = conversation
        known = [self._versions(arrival.digest, message) for message in bag["instances"]]
        is_near = conversation["length"] <= conversation["last_marked"] + FOLLOWING
        if not (arrival.is_wanted or is_near or any(known)):
            return "clear"
        self.changed[arrival.digest] = conversation
        places, stored = self._places(conversation, known), []
        for message, versions, place in zip(bag["instances"], known, places, strict=True):
            stored.append(self._stored(conversation, message | {"model": bag.get("model")}, versions, place))
        self.marking.mark(conversation, arrival, stored)
        return outcome

    def finish(self) -> None:
        self.marking.finish()
        if self.changed:
            sizes = [
                {"own": own["number"], "length": own["length"], "last_marked": own["last_marked"]}
                for own in self.changed.values()
            ]
            self.connection.execute(
                conversations.update().where(conversations.c.number == sa.bindparam("own")), sizes
            )

    def _versions(self, digest: str, message: Row) -> list[Row]:
        """A message that format 1 had erased is known only by the key that it had there."""
        erased = [own for own in self.versions[digest_of(digest, message["old_key"])] if not own["text_hash"]]
        return self.versions[digest_of(digest, message["key"])] or erased

    def _places(self, conversation: Row, known: list[list[Row]]) -> list[int]:
        """A new message goes before the next one that is known, or else at the end."""
        places: list[int] = []
        for index, versions in enumerate(known):
            if not versions:
                continue
            first, new = versions[0]["place"], index - len(places)
            if new:
                self._make_room(conversation, first, new)
                places = [place + new * (place >= first) for place in places]
            places += range(first, first + new + 1)
        new = len(known) - len(places)
        conversation["length"] += new
        return [*places, *range(conversation["length"] - new, conversation["length"])]

    def _make_room(self, conversation: Row, first: int, size: int) -> None:
        self.rows.flush()
        later = (messages.c.conversation == conversation["number"]) & (messages.c.place >= first)
        self.connection.execute(messages.update().where(later).values(place=messages.c.place + size))
        for own in (own for versions in self.versions.values() for own in versions):
            own["place"] += size * (own["conversation"] == conversation["number"] and own["place"] >= first)
        conversation["length"] += size
        conversation["last_marked"] += size * (conversation["last_marked"] >= first)

    def _stored(self, conversation: Row, message: Row, versions: list[Row], place: int) -> Row:
        """An erased message keeps its hash, and so does not come back."""
        same = next((own for own in versions if own["text_hash"] in (message["text_hash"], None)), None)
        if same is None:
            row = message_row(
                message, next(self.numbers[messages]), conversation["number"], conversation["digest"], place
            )
            same = self.rows.add_message(row | {"version": len(versions) + 1}, message)
            self.versions[same["digest"]].append(same)
        elif (
            same["text"] is not None
            and "context" not in message
            and (same["score"] is None or message["flagged"] > same["flagged"])
        ):
            self._score_anew(same, message)
        return same

    def _score_anew(self, row: Row, message: Row) -> None:
        self.rows.flush()
        if row["label"] is not None:
            self.marking.counts["agreed"] += (row["label"] == message["flagged"]) - (
                row["label"] == row["flagged"]
            )
        row |= (changes := {name: message[name] for name in ("score", "flagged", "model")})
        self.connection.execute(messages.update().where(messages.c.number == row["number"]).values(changes))
        for table in (tags, highlights):
            self.connection.execute(table.delete().where(table.c.message == row["number"]))
        self.rows.add_flags(row["number"], message)


def _found(connection: sa.Connection, table: sa.Table, digests: Iterable[str]) -> list[Row]:
    left, found = iter(digests), []
    while some := list(islice(left, VALUES_AT_ONCE)):
        found += [
            dict(own) for own in connection.execute(table.select().where(table.c.digest.in_(some))).mappings()
        ]
    return found


def _numbers(connection: sa.Connection, table: sa.Table) -> Iterator[int]:
    yield from counting(next_number(connection, table))
