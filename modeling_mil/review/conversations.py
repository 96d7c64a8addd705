"""Predictions as reviewers get them: each message with its key, and without what has been dealt with."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from ..data.decisions import Located
from ..data.message_keys import first_format_keys, first_message_key, instance_keys, text_hash
from ..data.options import option
from ..data.outside_labels import read_ids
from ..errors import InputError
from ..model.prediction import Prediction
from ..records import Bag, Decision
from ..store.sources import read_decisions

logger = logging.getLogger(__name__)
Conversation = dict[str, Any]  # a prediction, with the keys that `for_review` adds


@dataclass
class QueueOptions:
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
        """The same conversations as the predictions that follow, in their order."""
        self.located, unmatched = self.decisions.locate(bags)
        if unmatched:
            logger.log(
                logging.INFO if self.located else logging.WARNING,
                "%d of the %d decisions match no message here, and skip nothing. A decision lapses when its "
                "text is edited, or when its conversation gets another name, as from a renamed file.",
                *(len(unmatched), len(self.decisions)),
            )

    def left(self, predictions: Iterable[Prediction]) -> Iterable[Prediction]:
        if not (self.ids or self.located):
            return predictions  # as they are, so that a writer may copy their lines
        return (bag for place, bag in enumerate(predictions) if not self._skips(place, bag))

    def for_review(self, predictions: Iterable[Prediction]) -> Iterator[Conversation]:
        for place, bag in enumerate(predictions):
            if not self._skips(place, bag):
                yield for_review(bag, bag["id"] == str(place), self.located.get(place))

    def _skips(self, place: int, bag: Prediction) -> bool:
        decided = self.located.get(place)
        is_done = decided and all(
            n in decided for n, message in enumerate(bag["instances"]) if message["flagged"]
        )
        skips = bool(is_done) or bag["id"].strip() in self.ids
        self.count += skips
        return skips


class Twins:
    """Sets apart the conversations of one export that have no id, and begin alike."""

    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()

    def of(self, bag: Conversation) -> str:
        if bag["key"] == bag["id"]:
            return ""
        self.seen[bag["key"]] += 1
        return f"#{self.seen[bag['key']]}"


def for_review(
    bag: Prediction, id_is_position: bool = False, decided: dict[int, Decision] | None = None
) -> Conversation:
    """A `marked` message waits for a decision: each flagged one, or else the highest."""
    instances, own = bag["instances"], as_bag(bag)
    keys, old_keys = instance_keys(own, id_is_position), first_format_keys(own)
    highest = (
        None
        if any(message["flagged"] for message in instances)
        else max(instances, key=lambda one: one["score"])
    )
    messages = [
        {
            **message,
            "key": keys[place],
            "old_key": old_keys[place],
            "text_hash": text_hash(message["text"]),
            "marked": message["flagged"] or message is highest,
            "label": decided[place]["label"] if decided and place in decided else None,
        }
        for place, message in enumerate(instances)
    ]
    return {**bag, "key": first_message_key(keys[0]) if id_is_position else bag["id"], "instances": messages}


def as_bag(prediction: Prediction) -> Bag:
    messages = prediction["instances"]
    return {
        "id": prediction["id"],
        "texts": [own["text"] for own in messages],
        "instance_ids": [own.get("id") for own in messages],
        "instance_authors": [own.get("author") for own in messages],
        "instance_times": [own.get("time") for own in messages],
    }
