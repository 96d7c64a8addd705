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


class Decision(TypedDict):
    """A moderator's label for one message."""

    bag_id: str
    instance_key: str
    label: int
    decided_at: str | None
    text: NotRequired[str]  # the shared queue keeps it
