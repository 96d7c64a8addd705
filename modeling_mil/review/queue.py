"""The review page as one file: the top conversations of some predictions."""

import heapq
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..data.decision_files import FORMAT_VERSION
from ..model.settings import SEVERE
from ..records import Decision
from .conversations import Conversation, Skipping
from .rendering import page_html

BINS = 40
KEPT = ("bag_id", "instance_key", "text_hash", "label", "decided_at")


def write_queue_page(conversations: Iterable[Conversation], path: Path, top: int, skipping: Skipping) -> None:
    counts: Counter[str] = Counter()
    histogram = [0] * BINS

    def counted() -> Iterator[Conversation]:
        for bag in conversations:
            counts.update(scored=1, flagged=int(bag["flagged"]))
            histogram[min(int(bag["score"] * BINS), BINS - 1)] += 1
            yield bag

    bags = heapq.nlargest(top, counted(), key=_rank)
    counts.update(
        skipped=skipping.count,
        held=len(bags),
        flagged_off_page=counts["flagged"] - sum(bag["flagged"] for bag in bags),
    )
    # A download holds the earlier decisions too, in a browser that never saw them.
    earlier = [*map(_line, skipping.decisions.entries.values())]
    data = {"formatVersion": FORMAT_VERSION, "histogram": histogram, "bags": bags, "earlier": earlier}
    categories = sorted(
        {
            name
            for bag in bags
            for own in bag["instances"]
            for name in (*own.get("categories", ()), *own.get("category_flags", ()))
        }
    )
    path.write_bytes(
        page_html("queue.html", _scripts("file_source.js"), data=data, counts=counts, categories=categories)
    )


def served_page(categories: Iterable[str]) -> bytes:
    return page_html("queue.html", _scripts("server_source.js"), served=True, categories=categories)


def _line(entry: Decision) -> str:
    kept = {key: value for key, value in entry.items() if key in KEPT}
    return json.dumps({"format_version": FORMAT_VERSION if "text_hash" in entry else 1} | kept)


def _rank(bag: Conversation) -> tuple[bool, bool, float]:
    is_severe = any(own["flagged"] and SEVERE in own.get("category_flags", ()) for own in bag["instances"])
    return bag["flagged"], is_severe, bag["score"]


def _scripts(source: str) -> list[str]:
    return ["common.js", source, "drawing.js", "queue.js"]
