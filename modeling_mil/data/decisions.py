"""Reviewers' decisions on messages, and where in an export those messages are."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import InputError
from ..records import Bag, Decision
from .message_keys import first_format_keys, first_message_key, instance_keys, may_follow, text_hash

logger = logging.getLogger(__name__)
Located = dict[int, dict[int, Decision]]  # by the bag's place, and then by the message's


class Name(NamedTuple):
    """Of the message that a decision is about."""

    bag: str  # its conversation's id or key
    key: str
    text_hash: str  # empty in format 1

    @classmethod
    def of(cls, decision: Decision) -> "Name":
        return cls(decision["bag_id"], decision["instance_key"], decision.get("text_hash", ""))


@dataclass
class Decisions:
    """The last decision on each message."""

    entries: dict[Name, Decision] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Iterable[Decision]) -> "Decisions":
        """Later ones replace earlier ones: by time if all have one, else by their order.

        A message that was drawn for a sample keeps its weight, and one that was drawn twice has both.
        """
        listed, last = list(entries), dict[Name, Decision]()
        if all(entry["decided_at"] for entry in listed):
            listed.sort(key=lambda entry: str(entry["decided_at"]))
        for entry in listed:
            earlier = last.pop(name := Name.of(entry), None)
            last[name] = entry.copy()
            if earlier and "weight" in earlier:
                last[name]["weight"] = earlier["weight"] + entry.get("weight", 0)
        return cls({name: entry for name, entry in last.items() if entry["label"] is not None})

    def __len__(self) -> int:
        return len(self.entries)

    def locate(self, bags: Iterable[Bag]) -> tuple[Located, list[Decision]]:
        """Where the decided messages are, and the decisions that match none. In doubt, they match none.

        A conversation's id may change, as when a channel is split anew. A decision may then follow its
        message, if that message stands only once in `bags`.
        """
        wanted = {name[1:] for name in self.entries}
        exact: dict[Name, list[tuple[int, int]]] = defaultdict(list)
        anywhere: dict[tuple[str, ...], list[tuple[int, int, str]]] = defaultdict(list)
        for number, bag in enumerate(bags if self.entries else ()):
            for place, first, *known in _names(bag, bag["id"] == str(number), wanted):
                anywhere[tuple(known)] = [*anywhere[tuple(known)][:1], (number, place, bag["id"])]
                for name in (Name(bag["id"], *known), Name(first, *known)):
                    if name in self.entries:
                        exact[name].append((number, place))
        located: Located = defaultdict(dict)
        unmatched = []
        for name, entry in self.entries.items():
            places = exact[name] or [
                (number, place)
                for number, place, bag_id in anywhere[name[1:]] * (len(anywhere[name[1:]]) == 1)
                # The first release named a conversation with no id by its position alone.
                if may_follow(name.key, name.bag, bag_id)
                or (name.bag.isdigit() and not name.text_hash and name.key.startswith("text:"))
            ]
            if not places or (len(places) > 1 and name.bag.startswith(first_message_key(""))):
                unmatched.append(entry)
                continue
            for number, place in places:
                located[number][place] = entry
        return dict(located), sorted(unmatched, key=Name.of)

    def for_learning(self, bags: Iterable[Bag]) -> tuple[Located, list[list[Decision]]]:
        """As `locate`. Those of a queue or a sample bring their own text, and so need not match.

        They are given by conversation.
        """
        located, unmatched = self.locate(bags)
        lost = [(entry["bag_id"], entry["instance_key"]) for entry in unmatched if "text" not in entry]
        if lost and len(lost) == len(self):
            raise InputError(
                f"No decision matches a message, such as {lost[:3]}. Give the export that was reviewed."
            )
        if lost:
            logger.warning("%d decisions match no message, such as %s.", len(lost), lost[:3])
        own = defaultdict(list)
        for entry in (entry for entry in unmatched if "text" in entry):
            own[entry["bag_id"]].append(entry)
        return located, list(own.values())


def bag_of(decided: list[Decision]) -> Bag:
    """From one conversation's decisions, which hold their texts."""
    texts, labels = [entry["text"] for entry in decided], [entry["label"] for entry in decided]
    return {"id": decided[0]["bag_id"], "texts": texts, "instance_labels": labels}


def apply_decisions(decisions: Decisions, train: list[Bag], validation: list[Bag]) -> None:
    """Label the training bags in place. Decisions lean toward high scores, so validation gets none."""
    located, own = decisions.for_learning(train + validation)
    used = {number: decided for number, decided in located.items() if number < len(train)}
    for number, decided in used.items():
        bag = train[number]
        known = bag.get("instance_labels") or [None] * len(bag["texts"])
        bag["instance_labels"] = [decided[n]["label"] if n in decided else was for n, was in enumerate(known)]
        bag["label"] = int(bool(bag["label"]) or any(entry["label"] for entry in decided.values()))
    train += [{**bag, "label": int(any(bag["instance_labels"]))} for bag in map(bag_of, own)]
    count = sum(map(len, used.values()))
    logger.info(
        "Decisions: %d used, and %d on validation left out of the thresholds.",
        count + sum(map(len, own)),
        sum(map(len, located.values())) - count,
    )


def _names(bag: Bag, id_is_position: bool, wanted: set[tuple[str, str]]) -> list[tuple[int, str, str, str]]:
    """Each wanted message's place, conversation's key, own key and text's hash, in both formats."""
    hashes = [*map(text_hash, bag["texts"])]
    formats = (instance_keys(bag, id_is_position), hashes), (first_format_keys(bag), [""] * len(hashes))
    return [
        (place, first_message_key(keys[0]), *known)
        for keys, own in formats
        for place, known in enumerate(zip(keys, own, strict=True))
        if known in wanted
    ]
