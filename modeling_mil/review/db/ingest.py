"""Adding conversations to the queue. One that is there already gains its new messages, edits and flags."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

import sqlalchemy as sa

from .arrivals import Arrival
from .database import Database
from .decisions import record_feedback
from .figures import Traffic
from .marking import Marking
from .rows import Row, Rows, message_row
from .tables import conversations, digest_of, highlights, messages, reports, tags

CONVERSATIONS_AT_ONCE = 200  # in a transaction, so that reviewers' saves get their turn
FOLLOWING = 20  # clear messages are kept this far after a marked one, as its context
VALUES_AT_ONCE = 900  # in one statement; an older SQLite takes 999


def add_all(database: Database, arrivals: Iterable[Arrival]) -> Counter[str]:
    """Add a file's conversations. A file that brings no new one is not counted as traffic again."""
    counts = Counter[str]()
    traffic = Traffic()
    left = iter(arrivals)
    while batch := list(islice(left, CONVERSATIONS_AT_ONCE)):
        outcomes = add(database, batch)
        counts.update(outcomes)
        traffic.count(
            arrival.bag for arrival, outcome in zip(batch, outcomes, strict=True) if outcome != "merged"
        )
    if counts["added"]:
        traffic.save(database)
    database.refresh_statistics()
    return counts


def add(database: Database, arrivals: Sequence[Arrival]) -> list[str]:
    """Add conversations in one transaction.

    Each is "added", "merged" into one that was there, or left out as "clear".
    """
    if not any(arrival.is_wanted for arrival in arrivals):
        with database.reading() as connection:
            if not _found(connection, conversations, {arrival.digest for arrival in arrivals}):
                return ["clear"] * len(arrivals)
    with database.writing() as connection:
        ingestion = _Ingestion(connection, arrivals)
        outcomes = [ingestion.take(arrival) for arrival in arrivals]
        ingestion.finish()
    return outcomes


class _Ingestion:
    """Adds one batch to the queue. It reads at the start and writes at the end, in few statements."""

    def __init__(self, connection: sa.Connection, arrivals: Sequence[Arrival]) -> None:
        self.connection = connection
        self.rows = Rows(connection)
        self.marking = Marking(self.rows)
        stored = _found(connection, conversations, {arrival.digest for arrival in arrivals})
        self.conversations = {row["digest"]: row for row in stored}
        self.changed: dict[str, Row] = {}
        wanted = {
            digest_of(arrival.digest, key)
            for arrival in arrivals
            if arrival.digest in self.conversations
            for message in arrival.bag["instances"]
            for key in {message["key"], message["old_key"]}
        }
        self.versions: dict[str, list[Row]] = defaultdict(list)
        for row in sorted(_found(connection, messages, wanted), key=lambda row: row["number"]):
            self.versions[row["digest"]].append(row)
        report_digests = {arrival.report_digest for arrival in arrivals if arrival.report_digest}
        self.reports = {row["digest"] for row in _found(connection, reports, report_digests)}

    def take(self, arrival: Arrival) -> str:
        bag = arrival.bag
        conversation = self.conversations.get(arrival.digest)
        outcome = "merged" if conversation else "added"
        if not (conversation or arrival.is_wanted):
            return "clear"
        if arrival.report_digest in self.reports:
            return outcome
        self.reports.update(filter(None, [arrival.report_digest]))
        if not conversation:
            names = {
                "digest": arrival.digest,
                "id": bag["id"],
                "key": bag["key"],
                "length": 0,
                "last_marked": 0,
            }
            conversation = self.rows.add(conversations, number=self.rows.next_number(conversations), **names)
            self.marking.cards[conversation["number"]] = None
            self.conversations[arrival.digest] = conversation
        known = [
            arrival.versions_of(place, self._namesakes(arrival.digest, message))
            for place, message in enumerate(bag["instances"])
        ]
        is_near = conversation["length"] <= conversation["last_marked"] + FOLLOWING
        if not (arrival.is_wanted or is_near or any(known)):
            return "clear"
        self.changed[arrival.digest] = conversation
        places = self._places(conversation, known)
        stored = []
        for index, (versions, place) in enumerate(zip(known, places, strict=True)):
            stored.append(self._stored(conversation, arrival, index, versions, place))
        if self.marking.mark(conversation, arrival, stored):
            # A conversation that was erased has its id again, since decisions will name it.
            conversation |= {"id": bag["id"], "key": bag["key"]}
        return outcome

    def finish(self) -> None:
        self.marking.finish()
        for number, label in self.marking.feedback:
            record_feedback(self.connection, number, label)
        if self.changed:
            sizes = [
                {"own": row["number"], **{name: row[name] for name in ("id", "key", "length", "last_marked")}}
                for row in self.changed.values()
            ]
            self.connection.execute(
                conversations.update().where(conversations.c.number == sa.bindparam("own")), sizes
            )

    def _namesakes(self, digest: str, message: Row) -> list[Row]:
        """A message that format 1 had erased is known only by the key that it had there."""
        erased = [row for row in self.versions[digest_of(digest, message["old_key"])] if not row["text_hash"]]
        return self.versions[digest_of(digest, message["key"])] or erased

    def _places(self, conversation: Row, known: list[list[Row]]) -> list[int]:
        """A new message goes before the next one that is known, or else at the end."""
        places: list[int] = []
        for index, versions in enumerate(known):
            if not versions:
                continue
            first = versions[0]["place"]
            new = index - len(places)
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
        for row in (row for versions in self.versions.values() for row in versions):
            row["place"] += size * (row["conversation"] == conversation["number"] and row["place"] >= first)
        conversation["length"] += size
        conversation["last_marked"] += size * (conversation["last_marked"] >= first)

    def _stored(
        self, conversation: Row, arrival: Arrival, index: int, versions: list[Row], place: int
    ) -> Row:
        """An erased message keeps its hash, and so comes back only when somebody reports it."""
        message = arrival.bag["instances"][index] | {"model": arrival.bag.get("model")}
        same = next(
            (stored for stored in versions[::-1] if stored["text_hash"] in (message["text_hash"], None)), None
        )
        if same is None or (same["text"] is None and arrival.names(index)):
            row = message_row(
                message,
                self.rows.next_number(messages),
                conversation["number"],
                conversation["digest"],
                place,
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
    left = iter(digests)
    found = []
    while some := list(islice(left, VALUES_AT_ONCE)):
        found += [
            dict(row) for row in connection.execute(table.select().where(table.c.digest.in_(some))).mappings()
        ]
    return found
