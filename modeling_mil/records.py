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


class Decision(TypedDict):
    """A reviewer's label for one message. A sampled message that still waits for one has None."""

    bag_id: str
    instance_key: str
    label: int | None
    decided_at: str | None
    text_hash: NotRequired[str]  # of the text that was decided; format 1 has none
    text: NotRequired[str]  # a queue and a sample keep it
    weight: NotRequired[float]  # in a sample: the number of messages that it stands for
    author: NotRequired[str]
    time: NotRequired[str]
    model: NotRequired[str]  # the fingerprint of the one that scored it
