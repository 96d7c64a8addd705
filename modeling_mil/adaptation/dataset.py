"""The conversations that the fit reads: every reported or decided one, and a random part of the rest."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from scipy import sparse

from ..data.decisions import Located, bag_of
from ..model.correction import Array
from ..records import Bag, Decision

QUIET_MESSAGES = 60_000  # of conversations with no report and no decision
FEWEST_QUIET = 50  # such conversations, however long they are


@dataclass
class Dataset:
    bags: list[Bag]
    reported: Array  # 1, 0, or -1 where the export does not say
    weights: Array  # how many of the export's conversations each one stands for
    texts: list[str]  # each once
    rows: Array  # for each message, bag after bag, its place in `texts`
    sizes: Array
    decided: Array  # for each message: 1, 0, or -1 for no decision
    drawn: Array  # for each message: its weight in a sample, or 0
    has_export: bool = (
        True  # or else its conversations are a queue's or a sample's, and not the whole traffic
    )

    @classmethod
    def of(cls, bags: Iterable[Bag], located: Located, apart: Sequence[list[Decision]] = ()) -> "Dataset":
        """Choose the conversations to learn from, in one pass and in bounded memory.

        The lowest hashes are kept, so the input's order does not matter.

        The decisions that stand `apart` are on conversations that are not in `bags`.
        """
        certain: list[tuple[int, int, Bag]] = []
        quiet: list[tuple[int, int, Bag]] = []
        seen = held = 0
        for place, bag in enumerate(bags):
            entry = (-xxhash.xxh3_64_intdigest(bag["id"].encode("utf-8", "replace")), place, bag)
            if bag.get("label") or place in located:
                certain.append(entry)
                continue
            heapq.heappush(quiet, entry)
            seen = seen + 1
            held = held + len(bag["texts"])
            while held > QUIET_MESSAGES and len(quiet) > FEWEST_QUIET:
                held -= len(heapq.heappop(quiet)[2]["texts"])
        chosen = sorted(certain) + sorted(quiet)
        kept = [*map(bag_of, apart), *(bag for _, _, bag in chosen)]
        decisions: list[Decision | None] = [entry for entries in apart for entry in entries]
        decisions += [
            located.get(place, {}).get(n) for _, place, bag in chosen for n in range(len(bag["texts"]))
        ]
        places: dict[str, int] = {}
        rows = [places.setdefault(text, len(places)) for bag in kept for text in bag["texts"]]
        return cls(
            kept,
            reported=np.array([-1 if bag.get("label") is None else bag.get("label") for bag in kept], int),
            weights=np.repeat([1, seen / max(len(quiet), 1)], [len(kept) - len(quiet), len(quiet)]),
            texts=list(places),
            rows=np.array(rows, int),
            sizes=np.array([len(bag["texts"]) for bag in kept], int),
            decided=np.array([decision["label"] if decision else -1 for decision in decisions], int),
            drawn=np.array([decision.get("weight", 0) if decision else 0 for decision in decisions], float),
        )

    @property
    def bag_of_message(self) -> Array:
        """For each message, the index of its conversation."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def with_reports(self, reported: Array) -> "Dataset":
        """Give a copy in which these conversations are the reported ones."""
        return replace(self, reported=reported)

    def holders(self) -> sparse.csr_array:
        """Give `[conversations, texts]`, which is above 0 where the one holds the other."""
        ones = np.ones(len(self.rows))
        return sparse.csr_array((ones, (self.bag_of_message, self.rows)), (len(self.bags), len(self.texts)))

    def worst(self, of_texts: Array) -> Array:
        """Give each conversation's highest value."""
        return np.maximum.reduceat(of_texts[self.rows], self.sizes.cumsum() - self.sizes)

    def copies(self) -> Array:
        """Give the number of the traffic's messages that each text stands for."""
        of_messages = self.weights[self.bag_of_message]
        if not self.has_export and self.drawn.any():
            of_messages = self.drawn
        return np.bincount(self.rows, of_messages, len(self.texts))
