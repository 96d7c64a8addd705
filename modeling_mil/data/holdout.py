"""Holding out validation bags."""

import hashlib
import math

from ..errors import InputError
from ..records import Bag


def hold_out(bags: list[Bag], share: float) -> tuple[list[Bag], list[Bag]]:
    """Split by a hash of the id, so that a bag stays on its side as the export grows.

    A class that chance leaves with under half its share is topped up, and training keeps at least one.
    """
    if not 0 < share < 1:
        raise InputError(f"--validation_share must lie between 0 and 1, and is {share}.")
    held: set[str] = set()
    for label, word in enumerate(("clear", "offensive")):
        ids = sorted({bag["id"] for bag in bags if bag["label"] == label}, key=_lot)
        if len(ids) < 2:
            raise InputError(f"One {word} conversation can't be split. Add more, or give --validation_file.")
        drawn = sum(_lot(bag_id) < share for bag_id in ids)
        held.update(ids[: min(max(drawn, math.ceil(share * len(ids) / 2)), len(ids) - 1)])
    return [bag for bag in bags if bag["id"] not in held], [bag for bag in bags if bag["id"] in held]


def _lot(bag_id: str) -> float:
    return int.from_bytes(hashlib.sha256(bag_id.encode("utf-8", "replace")).digest()[:6]) / 2**48
