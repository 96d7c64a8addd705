"""Reviewers' decisions on messages, and where in an export those messages are."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import InputError
from ..records import Bag, Decision
from .message_keys import (
    Identities,
    Origins,
    first_format_keys,
    first_message_key,
    instance_keys,
    may_follow,
    moment,
    stem_of,
    still_holds,
    text_hash,
)

logger = logging.getLogger(__name__)
Located = dict[int, dict[int, Decision]]  # by the bag's place, and then by the message's
Place = tuple[int, int]


class Name(NamedTuple):
    """Names the message that a decision is about."""

    bag: str  # its conversation's id or key
    key: str
    text_hash: str  # empty in format 1
    identity: str = ""  # empty in formats 1 and 2

    @classmethod
    def of(cls, decision: Decision) -> "Name":
        """Give the name under which a decision is stored."""
        if identity := decision.get("identity"):
            return cls("", "", "", identity)
        return cls(decision["bag_id"], decision["instance_key"], decision.get("text_hash", ""))


@dataclass
class Decisions:
    """The last decision on each message, the earliest first."""

    entries: dict[Name, Decision] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Iterable[Decision]) -> "Decisions":
        """Let later decisions replace earlier ones: by time if all have one, and else by their order.

        A sample's row that has no label yet is no decision. A message that a sample drew keeps its weight.
        """
        listed = [entry for entry in entries if entry["label"] is not None or "weight" not in entry]
        if all(entry["decided_at"] for entry in listed):
            listed.sort(key=lambda entry: str(entry["decided_at"]))
        last: dict[Name, Decision] = {}
        for entry in listed:
            earlier = last.pop(Name.of(entry), None)
            last[Name.of(entry)] = {**earlier, **entry} if earlier else entry.copy()
        return cls({name: entry for name, entry in last.items() if entry["label"] is not None})

    def __len__(self) -> int:
        return len(self.entries)

    def locate(self, bags: Iterable[Bag]) -> tuple[Located, list[Decision]]:
        """Give the messages that are certainly decided, and the decisions that match none."""
        return self._located(_Search(self.entries, bags), by_text=False)

    def for_learning(self, bags: Iterable[Bag]) -> tuple[Located, list[list[Decision]]]:
        """Give each decision a message to teach on: its own, or else another with the same text.

        A queue's and a sample's decisions bring their own text, and so need no match. Those that have none
        are given apart, by conversation.
        """
        located, unmatched = self._located(_Search(self.entries, bags), by_text=True)
        lost = [(entry["bag_id"], entry["instance_key"]) for entry in unmatched if "text" not in entry]
        if lost and len(lost) == len(self):
            raise InputError(
                f"No decision matches a message, such as {lost[:3]}. Give the export that was reviewed."
            )
        if lost:
            logger.warning("%d decisions match no message, such as %s.", len(lost), lost[:3])
        apart = defaultdict(list)
        for entry in (entry for entry in unmatched if "text" in entry):
            apart[entry["bag_id"]].append(entry)
        return located, list(apart.values())

    def _located(self, search: "_Search", by_text: bool) -> tuple[Located, list[Decision]]:
        located: Located = defaultdict(dict)
        unmatched = []
        for name, entry in self.entries.items():
            places = search.places_of(name)
            for number, place in places:
                located[number][place] = entry
            if not places:
                unmatched.append(entry)
        left = []
        for entry in unmatched:
            twins = search.by_text[entry.get("text_hash", "")] if by_text and "text" not in entry else []
            if twins:
                free = (twin for twin in twins if twin[1] not in located.get(twin[0], ()))
                number, place = next(free, twins[-1])
                located[number][place] = entry
            else:
                left.append(entry)
        return dict(located), sorted(left, key=Name.of)


class _Search:
    """One pass over the conversations, which keeps only the places that some decision may be about."""

    def __init__(self, entries: dict[Name, Decision], bags: Iterable[Bag]) -> None:
        self.entries = entries
        self.exact: dict[Name, list[Place]] = defaultdict(list)
        self.anywhere: dict[tuple[str, str], list[tuple[Place, str]]] = defaultdict(list)
        self.by_text: dict[str, list[Place]] = defaultdict(list)
        self.identities: dict[str, list[Name]] = defaultdict(list)
        for name in (name for name in entries if name.identity):
            self.identities[stem_of(name.identity)].append(name)
        self.keys = {(name.key, name.text_hash) for name in entries if not name.identity}
        hashes = {entry.get("text_hash") for entry in entries.values()}
        origins = Origins()
        for number, bag in enumerate(bags if entries else ()):
            origin = origins.of(bag)
            bag_hashes = [*map(text_hash, bag["texts"])]
            decided = [place for place, hashed in enumerate(bag_hashes) if hashed in hashes]
            for place in decided:
                if len(self.by_text[bag_hashes[place]]) < len(entries):
                    self.by_text[bag_hashes[place]].append((number, place))
            if decided and self.identities:
                self._match_identities(number, Identities.of(bag, origin))
            if self.keys:
                self._match_keys(number, bag, origin.is_position, bag_hashes)

    def places_of(self, name: Name) -> list[Place]:
        """A decision of format 1 or 2 may follow its message to another conversation, if that stands once."""
        places = self.exact[name]
        if name.identity:
            return places
        if len(places) > 1 and name.bag.startswith(first_message_key("")):
            return []
        elsewhere = self.anywhere[name.key, name.text_hash]
        if places or len(elsewhere) != 1:
            return places
        [(place, bag_id)] = elsewhere
        # The first release named a conversation with no id by its position alone.
        was_position = name.bag.isdigit() and not name.text_hash and name.key.startswith("text:")
        return [place] if was_position or may_follow(name.key, name.bag, bag_id) else []

    def _match_identities(self, number: int, identities: Identities) -> None:
        states = set(identities.states)
        for place, identity in enumerate(identities.of_messages):
            for name in self.identities.get(stem_of(identity), ()):
                if still_holds(name.identity, states):
                    self.exact[name].append((number, place))

    def _match_keys(self, number: int, bag: Bag, is_position: bool, hashes: list[str]) -> None:
        formats = [(instance_keys(bag, is_position), hashes), (first_format_keys(bag), [""] * len(hashes))]
        for keys, bag_hashes in formats:
            for place, known in enumerate(zip(keys, bag_hashes, strict=True)):
                if known not in self.keys:
                    continue
                names = [Name(bag_key, *known) for bag_key in (bag["id"], first_message_key(keys[0]))]
                names = [name for name in names if name in self.entries]
                if any(_contradicts(self.entries[name], bag, place) for name in names):
                    continue
                self.anywhere[known] = [*self.anywhere[known][:1], ((number, place), bag["id"])]
                for name in names:
                    self.exact[name].append((number, place))


def _contradicts(entry: Decision, bag: Bag, place: int) -> bool:
    """A queue and a sample also keep the author and the time, which tell an id that was used again."""
    author = bag["instance_authors"][place] if "instance_authors" in bag else None
    time = bag["instance_times"][place] if "instance_times" in bag else None
    is_anothers = author and entry.get("author", author) != author
    return bool(is_anothers or (time and moment(entry.get("time", time)) != moment(time)))


def bag_of(decided: list[Decision]) -> Bag:
    """Make a conversation of its decisions, which hold their texts."""
    texts = [entry["text"] for entry in decided]
    return {
        "id": decided[0]["bag_id"],
        "texts": texts,
        "instance_labels": [entry["label"] for entry in decided],
    }


def apply_decisions(decisions: Decisions, train: list[Bag], validation: list[Bag]) -> None:
    """Label the training bags in place. Decisions lean toward high scores, so validation gets none."""
    located, apart = decisions.for_learning(train + validation)
    used = {number: decided for number, decided in located.items() if number < len(train)}
    for number, decided in used.items():
        bag = train[number]
        known = bag.get("instance_labels") or [None] * len(bag["texts"])
        bag["instance_labels"] = [decided[n]["label"] if n in decided else was for n, was in enumerate(known)]
        bag["label"] = int(bool(bag["label"]) or any(entry["label"] for entry in decided.values()))
    train += [{**bag, "label": int(any(bag["instance_labels"]))} for bag in map(bag_of, apart)]
    count = sum(map(len, used.values()))
    logger.info(
        "Decisions: %d used, and %d on validation left out of the thresholds.",
        count + sum(map(len, apart)),
        sum(map(len, located.values())) - count,
    )
