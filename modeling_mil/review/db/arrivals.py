"""A conversation on its way into the queue, and which stored messages are its own."""

from dataclasses import dataclass, field
from typing import Any

from ...data.message_keys import SEEN, moment, still_holds
from ...records import Drawing
from .rows import Row
from .states import UNDECIDED
from .tables import digest_of


@dataclass
class Arrival:
    """A conversation that is to join the queue. `bag` is its prediction, as `for_review` gives it."""

    bag: dict[str, Any]
    is_live: bool = False  # a client sent it, whose ids are never used again; a file may be added twice
    is_nameless: bool = False  # it came with no id, so the same texts again are new traffic
    reason: str | None = None  # of a report, which may be empty
    reported: int | None = None  # the place of the message that a report names
    report_id: str | None = None
    feedback: int | None = None  # a label from the platform's own moderators, for its one message
    sampled: dict[int, tuple[float, Drawing]] = field(default_factory=dict)  # with weights, by place
    is_queued: bool = False  # set once it is stored: a reviewer has seen its flags, or will

    def __post_init__(self) -> None:
        self.digest = digest_of(self.bag["key"] + self.bag["twin"])
        self.report_digest = self.report_id and digest_of(self.digest, self.report_id)
        self.is_guess = self.reason is not None and self.reported is None
        if self.is_guess:
            ranks = [(not message.get("context"), message["score"]) for message in self.bag["instances"]]
            self.reported = ranks.index(max(ranks))
        self.is_wanted = bool(self.bag["flagged"] or self.sampled) or self.names(self.reported or 0)

    def names(self, place: int) -> bool:
        """Say whether a report or a moderator points at this message."""
        return place == self.reported or self.feedback is not None

    def versions_of(self, place: int, namesakes: list[Row]) -> list[Row]:
        """Give those of the stored messages with the same key that are this one, or its earlier texts."""
        message = self.bag["instances"][place]
        rows = [row for row in namesakes if not _is_anothers(row, message)]
        if self.reason is not None or not (message["flagged"] or self.feedback is not None):
            return rows
        # To take a flag for a message that is settled would hide it, so that takes certainty.
        return [row for row in rows if row["state"] == UNDECIDED or self._is_certain(row, message)]

    def _is_certain(self, row: Row, message: Row) -> bool:
        if SEEN not in message["identity"] or (self.is_live and message.get("id")):
            return True
        if row["text_hash"] != message["text_hash"]:
            return True  # an edit, which is shown in any case
        states = self.bag["states"]
        if not row["identity"]:  # it is from format 2
            return not self.is_live or message is not self.bag["instances"][-1]
        # From a client, the very same conversation again may be the same abuse again.
        return still_holds(row["identity"], states[:-1] if self.is_live else states)


def _is_anothers(row: Row, message: Row) -> bool:
    """Another author or time tells an id that was used again."""
    author = message.get("author")
    time = message.get("time")
    if author and row["author"] and str(author) != row["author"]:
        return True
    return bool(time and row["time"] and moment(str(time)) != moment(row["time"]))
