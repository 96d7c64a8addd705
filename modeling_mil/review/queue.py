"""The review page: the top conversations of some predictions, as a queue."""

import hashlib
import heapq
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ..data.decisions import FORMAT_VERSION, read_decisions
from ..data.message_keys import instance_keys
from ..data.options import option
from ..data.outside_labels import read_ids
from ..errors import InputError
from ..model.prediction import Prediction
from .rendering import write_page

BINS = 40


@dataclass
class QueueOptions:
    TITLE: ClassVar[str] = "the review page"

    top: int = option(1000, "The page holds this many conversations, the highest scores first.")
    skip_ids: list[str] | None = option(
        None, "Lists of ids to leave off the page.", reads=True, action="extend"
    )
    skip_decided: list[str] | None = option(
        None, "Decision files whose conversations to leave off.", reads=True, action="extend"
    )


class QueueWriter:
    """Reads its files at once, so that a mistake in them stops the command before any scoring."""

    def __init__(self, options: QueueOptions) -> None:
        if options.top < 1:
            raise InputError(f"--top must be at least 1, not {options.top}.")
        self.top = options.top
        self.skipped = {bag_id for file in options.skip_ids or [] for bag_id in read_ids(file)}
        self.skipped |= {bag_id.strip() for bag_id, _ in read_decisions(options.skip_decided or []).entries}

    def __call__(self, predictions: Iterable[Prediction], path: Path) -> None:
        counts: Counter[str] = Counter()
        histogram = [0] * BINS

        def counted() -> Iterator[Prediction]:
            for bag in predictions:
                if bag["id"].strip() in self.skipped:
                    counts["skipped"] += 1
                    continue
                counts.update(scored=1, flagged=int(bag["flagged"]))
                histogram[min(int(bag["score"] * BINS), BINS - 1)] += 1
                yield bag

        bags = [_keyed(bag) for bag in heapq.nlargest(self.top, counted(), key=lambda bag: bag["score"])]
        messages = json.dumps([(bag["id"], [i["key"] for i in bag["instances"]]) for bag in bags])
        data = {
            "formatVersion": FORMAT_VERSION,
            "pageId": hashlib.sha256(messages.encode()).hexdigest()[:16],
            "histogram": histogram,
            "bags": bags,
        }
        flagged_off_page = counts["flagged"] - sum(bag["flagged"] for bag in bags)
        write_page(
            path,
            "queue.html",
            "queue.js",
            data=data,
            counts=counts,
            held=len(bags),
            flagged_off_page=flagged_off_page,
        )


def _keyed(bag: Prediction) -> dict[str, Any]:
    instances = bag["instances"]
    keys = instance_keys([i["text"] for i in instances], [i.get("id") for i in instances])
    return {
        **bag,
        "instances": [{**instance, "key": key} for instance, key in zip(instances, keys, strict=True)],
    }
