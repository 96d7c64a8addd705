"""Moderators' decisions on messages, from the review page's download or from the shared queue."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..records import Bag, Decision
from .files import input_files
from .formats import file_records
from .labels import parse_label
from .message_keys import first_message_key, instance_keys
from .options import ReadOptions
from .queue_file import is_database, queue_decisions

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1
UNIQUE_ID = 6  # characters; a shorter message id may count from 1 in each conversation
Name = tuple[str, str]  # of a message: its conversation's id or key, and its own key
Located = dict[int, dict[int, int]]  # a label by the bag's place, and then by the message's


@dataclass
class Decisions:
    """The last decision on each message."""

    entries: dict[Name, Decision] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.entries)

    def locate(self, bags: Iterable[Bag]) -> tuple[Located, list[Decision]]:
        """Where the decided messages are, and the decisions that match none.

        A conversation's id may change, as when a channel is split anew. A decision then follows its
        message, if that message's key stands only once in `bags`.
        """
        keys = {key for _, key in self.entries}
        located: Located = defaultdict(dict)
        matched: set[Name] = set()
        places: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        for number, bag in enumerate(bags if self.entries else ()):
            own = instance_keys(bag["texts"], bag.get("instance_ids"))
            for place, key in ((place, key) for place, key in enumerate(own) if key in keys):
                places[key] = [*places[key][:1], (number, place, bag["id"])]
                for name in ((bag["id"], key), (first_message_key(own[0]), key)):
                    if name in self.entries:
                        located[number][place] = self.entries[name]["label"]
                        matched.add(name)
        for name in self.entries.keys() - matched:
            if len(places[name[1]]) == 1 and _may_move(name, places[name[1]][0][2]):
                number, place, _ = places[name[1]][0]
                located[number].setdefault(place, self.entries[name]["label"])
                matched.add(name)
        return dict(located), [entry for name, entry in sorted(self.entries.items()) if name not in matched]

    def for_learning(self, bags: Iterable[Bag]) -> tuple[Located, list[Bag]]:
        """As `locate`.

        The queue's decisions bring their own text, so those that match nothing become bags.
        """
        located, unmatched = self.locate(bags)
        lost = [(entry["bag_id"], entry["instance_key"]) for entry in unmatched if "text" not in entry]
        if lost and len(lost) == len(self):
            raise InputError(
                f"No decision matches a message, such as {lost[:3]}. Give the export that was reviewed."
            )
        if lost:
            logger.warning("%d decisions match no message, such as %s.", len(lost), lost[:3])
        own: dict[str, Bag] = {}
        for entry in (entry for entry in unmatched if "text" in entry):
            bag = own.setdefault(entry["bag_id"], {"id": entry["bag_id"], "texts": [], "instance_labels": []})
            bag["texts"].append(entry["text"])
            bag["instance_labels"].append(entry["label"])
        return located, list(own.values())


def read_decisions(paths: Sequence[str | Path]) -> Decisions:
    """Later ones replace earlier ones: by time if all have one, else by the files' order."""
    entries = [
        entry for path in paths for entry in (queue_decisions if is_database(path) else _downloaded)(path)
    ]
    if all(entry["decided_at"] for entry in entries):
        entries.sort(key=lambda entry: str(entry["decided_at"]))
    return Decisions({(entry["bag_id"], entry["instance_key"]): entry for entry in entries})


def apply_decisions(decisions: Decisions, train: list[Bag], validation: list[Bag]) -> None:
    """Label the training bags in place. Decisions lean toward high scores, so validation gets none."""
    located, own = decisions.for_learning(train + validation)
    used = {number: labels for number, labels in located.items() if number < len(train)}
    for number, labels in used.items():
        bag = train[number]
        known = bag.get("instance_labels") or [None] * len(bag["texts"])
        bag["instance_labels"] = [labels.get(place, label) for place, label in enumerate(known)]
        bag["label"] = max(bag["label"] or 0, *labels.values())
    train += [{**bag, "label": int(any(bag["instance_labels"]))} for bag in own]
    count = sum(map(len, used.values()))
    logger.info(
        "Decisions: %d used, and %d on validation left out of the thresholds.",
        count + sum(len(bag["texts"]) for bag in own),
        sum(map(len, located.values())) - count,
    )


def _may_move(name: Name, new_bag_id: str) -> bool:
    bag_id, key = name
    return (
        not key.startswith("id:") or len(key) - len("id:") >= UNIQUE_ID or new_bag_id.startswith(f"{bag_id}/")
    )


def _downloaded(path: str | Path) -> Iterator[Decision]:
    for file in input_files(path, ReadOptions()):
        for where, record in file_records(file):
            if str(record.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
                raise InputError(f"{where}: a decision from a later release. Upgrade modeling-mil.")
            label = parse_label(record.get("label"), ReadOptions(), where)
            bag_id, key = record.get("bag_key") or record.get("bag_id"), record.get("instance_key")
            if label is None or not (isinstance(bag_id, str | int) and isinstance(key, str)):
                raise InputError(f"{where}: not a decision. Give the file that the review page downloads.")
            yield {
                "bag_id": str(bag_id),
                "instance_key": key,
                "label": label,
                "decided_at": record.get("decided_at"),
            }
