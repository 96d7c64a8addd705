"""Moderators' decisions on messages, as the review page downloads them."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence

from ..errors import InputError
from ..records import Bag, Decision
from .files import input_files
from .labels import parse_label
from .options import ReadOptions
from .records import file_records

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1
Decisions = dict[tuple[str, str], int]  # by bag id and instance key


def instance_keys(texts: Sequence[str], ids: Sequence[str | None] | None) -> list[str]:
    """A message's id, or else a hash of its text, so that the key outlasts a new export."""
    seen: Counter[str] = Counter()
    keys = []
    for text, own in zip(texts, ids or [None] * len(texts), strict=True):
        key = (
            f"id:{own}" if own else f"text:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:16]}"
        )
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
    return keys


def read_decisions(paths: Sequence[str]) -> Decisions:
    """The last decision on each message: by time if all have one, else by the files' order."""
    entries: list[Decision] = []
    for file in (file for path in paths for file in input_files(path, ReadOptions())):
        for where, record in file_records(file):
            label = parse_label(record.get("label"), None, where)
            if label is None or not {"bag_id", "instance_key"} <= record.keys():
                raise InputError(f"{where}: not a decision. Give the file that the review page downloads.")
            if str(record.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
                raise InputError(f"{where}: a decision from a later release. Upgrade modeling-mil.")
            message = {key: str(record[key]) for key in ("bag_id", "instance_key")}
            entries.append(Decision(**message, label=label, decided_at=record.get("decided_at")))  # type: ignore[typeddict-item]
    if all(entry["decided_at"] for entry in entries):
        entries.sort(key=lambda entry: str(entry["decided_at"]))
    return {(entry["bag_id"], entry["instance_key"]): entry["label"] for entry in entries}


def apply_decisions(decisions: Decisions, train: list[Bag], validation: list[Bag]) -> None:
    """Label the training bags in place. Decisions lean toward high scores, so validation gets none."""
    decided_bags = {bag_id for bag_id, _ in decisions}

    def matches(bags: list[Bag]) -> list[tuple[Bag, int, tuple[str, str]]]:
        return [
            (bag, place, (bag["id"], key))
            for bag in bags
            if bag["id"] in decided_bags
            for place, key in enumerate(instance_keys(bag["texts"], bag.get("instance_ids")))
            if (bag["id"], key) in decisions
        ]

    used, held_out = matches(train), matches(validation)
    for bag, place, message in used:
        bag.setdefault("instance_labels", [None] * len(bag["texts"]))[place] = decisions[message]
        bag["label"] = max(bag["label"] or 0, decisions[message])
    unmatched = sorted(decisions.keys() - {message for _, _, message in used + held_out})
    if not used + held_out:
        raise InputError(
            f"No decision matches a message, such as {unmatched[:3]}. Train on the reviewed export."
        )
    logger.info(f"Decisions: {len(used)} used, and {len(held_out)} on validation left out of the thresholds.")
    if unmatched:
        logger.warning(f"{len(unmatched)} decisions match no message, such as {unmatched[:3]}.")
