"""The review page as one file: the top conversations of some predictions."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..data.decisions import FORMAT_VERSION
from ..model.prediction import Prediction
from .conversations import Conversation, Skipping
from .rendering import page_html

BINS = 40


def write_queue_page(predictions: Iterable[Prediction], path: Path, top: int, skipping: Skipping) -> None:
    counts: Counter[str] = Counter()
    histogram = [0] * BINS

    def counted() -> Iterator[Conversation]:
        for bag in skipping.for_review(predictions):
            counts.update(scored=1, flagged=int(bag["flagged"]))
            histogram[min(int(bag["score"] * BINS), BINS - 1)] += 1
            yield bag

    bags = heapq.nlargest(top, counted(), key=lambda bag: bag["score"])
    counts.update(
        skipped=skipping.count,
        held=len(bags),
        flagged_off_page=counts["flagged"] - sum(bag["flagged"] for bag in bags),
    )
    data = {"formatVersion": FORMAT_VERSION, "histogram": histogram, "bags": bags}
    path.write_bytes(page_html("queue.html", _scripts("file_source.js"), data=data, counts=counts))


def served_page() -> bytes:
    return page_html("queue.html", _scripts("server_source.js"), served=True)


def _scripts(source: str) -> list[str]:
    return ["common.js", source, "drawing.js", "queue.js"]
