"""Predictions as reviewers get them: each message with its key, and without what has been dealt with."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from ..data.decisions import Located
from ..data.message_keys import (
    Identities,
    Origin,
    Origins,
    first_format_keys,
    first_message_key,
    instance_keys,
    text_hash,
)
from ..data.options import option
from ..data.outside_labels import read_ids
from ..data.values import as_text
from ..errors import InputError
from ..model.prediction import Prediction
from ..records import Bag, Decision
from .db.sources import read_decisions

logger = logging.getLogger(__name__)
Conversation = dict[str, Any]  # a prediction, with the keys that `for_review` adds


@dataclass
class QueueOptions:
    """The flags that choose which conversations reviewers see."""

    TITLE: ClassVar[str] = "what to review"

    top: int = option(1000, "A page holds this many conversations, the highest scores first.")
    skip_ids: list[str] | None = option(None, "Lists of ids to leave out.", reads=True)
    skip_decided: list[str] | None = option(
        None,
        "Decisions. A conversation with no flag left to decide is left out.",
        reads=True,
    )


class Skipping:
    """Reads its files at once, so that a mistake in them stops the command before any scoring."""

    def __init__(self, options: QueueOptions) -> None:
        if options.top < 1:
            raise InputError(f"--top must be at least 1, not {options.top}.")
        self.ids = {bag_id for file in options.skip_ids or [] for bag_id in read_ids(file)}
        self.decisions = read_decisions(options.skip_decided or [])
        self.located: Located = {}
        self.count = 0

    def look_at(self, bags: Iterable[Bag]) -> None:
        """Find the decided messages in `bags`, which must be in the order of the predictions."""
        self.located, unmatched = self.decisions.locate(bags)
        if unmatched:
            logger.log(
                logging.INFO if self.located else logging.WARNING,
                "%d of the %d decisions match no message here, and skip nothing. A decision lapses when its "
                "text is edited, or when nothing proves that a message is the one that was decided.",
                *(len(unmatched), len(self.decisions)),
            )

    def left(self, predictions: Iterable[Prediction]) -> Iterable[Prediction]:
        """Give the predictions that are not skipped."""
        if not (self.ids or self.located):
            return predictions  # as they are, so that a writer may copy their lines
        return (bag for place, bag in enumerate(predictions) if not self._skips(place, bag))

    def for_review(self, predictions: Iterable[Prediction]) -> Iterator[Conversation]:
        """Yield the predictions that are not skipped, with the keys that reviewers need."""
        origins = Origins()
        for place, bag in enumerate(predictions):
            origin = origins.of(as_bag(bag))
            if not self._skips(place, bag):
                yield for_review(bag, origin, self.located.get(place))

    def _skips(self, place: int, bag: Prediction) -> bool:
        decided = self.located.get(place)
        is_done = decided and all(
            n in decided for n, message in enumerate(bag["instances"]) if message["flagged"]
        )
        skips = bool(is_done) or bag["id"].strip() in self.ids
        self.count += skips
        return skips


def for_review(
    prediction: Prediction, origin: Origin | None = None, decided: dict[int, Decision] | None = None
) -> Conversation:
    """Add the keys that decisions name.

    A `marked` message waits for one: each flagged one, or else the highest.
    """
    instances = prediction["instances"]
    bag = as_bag(prediction)
    origin = origin or Origin(bag["id"])
    identities = Identities.of(bag, origin)
    keys = instance_keys(bag, origin.is_position)
    first_keys = first_format_keys(bag)
    has_flag = any(message["flagged"] for message in instances)
    highest = None if has_flag else max(instances, key=lambda message: message["score"])
    messages = [
        {
            **message,
            "identity": identities.of_messages[place],
            "key": keys[place],
            "old_key": first_keys[place],
            "text_hash": text_hash(message["text"]),
            "marked": message["flagged"] or message is highest,
            "label": decided[place]["label"] if decided and place in decided else None,
        }
        for place, message in enumerate(instances)
    ]
    key = first_message_key(keys[0]) if origin.is_position else bag["id"]
    return {**prediction, "key": key, "twin": origin.twin, "states": identities.states, "instances": messages}


def as_bag(prediction: Prediction) -> Bag:
    """Turn a prediction back into the bag that it was of."""
    messages = prediction["instances"]
    return {
        "id": prediction["id"],
        "texts": [message["text"] for message in messages],
        "instance_ids": [as_text(message.get("id")) for message in messages],
        "instance_authors": [as_text(message.get("author")) for message in messages],
        "instance_times": [as_text(message.get("time")) for message in messages],
    }
