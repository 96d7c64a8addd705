"""The records that cross packages. They are plain dicts. A prediction's is in `model/prediction.py`."""

from typing import NotRequired, TypedDict


class Bag(TypedDict):
    """A conversation. Each `instance_` list has an entry for each text, None where it is unknown."""

    id: str
    texts: list[str]
    label: NotRequired[int | None]
    instance_labels: NotRequired[list[int | None]]
    instance_ids: NotRequired[list[str | None]]
    instance_authors: NotRequired[list[str | None]]
    instance_times: NotRequired[list[str | None]]
    instance_starts: NotRequired[list[int]]
    instance_ends: NotRequired[list[int]]
    reasons: NotRequired[list[str]]  # one for each report, which may be empty
    context: NotRequired[int]  # this many of the first texts are shown to reviewers, and not scored


class Drawing(TypedDict):
    """How a sampled message was drawn, and how it was flagged then."""

    traffic: str  # names the messages that it was drawn from
    draw: str
    order: int  # its place in the draw's random order
    score: float
    threshold: float | None
    flagged: bool
    always: bool  # it is flagged at any threshold
    never: bool  # it reached the threshold, and the policy left it unflagged


class Decision(TypedDict):
    """A reviewer's label for one message. A sampled message that still waits for one has None."""

    bag_id: str
    instance_key: str
    label: int | None
    decided_at: str | None
    identity: NotRequired[str]  # of the message; formats 1 and 2 have none
    text_hash: NotRequired[str]  # of the text that was decided; format 1 has none
    text: NotRequired[str]  # a queue and a sample keep it
    weight: NotRequired[float]  # in a sample: the number of messages that it stands for
    drawing: NotRequired[Drawing]
    drawn_at: NotRequired[str]  # in a queue
    is_changed: NotRequired[bool]  # a sample's text is no longer the one that was drawn
    author: NotRequired[str]
    time: NotRequired[str]
    model: NotRequired[str]  # the fingerprint of the one that scored it
