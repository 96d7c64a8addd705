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

SAMPLED_MESSAGES = 60_000  # of the conversations with no report and no decision
FEWEST_SAMPLED = 50  # such conversations, however long they are
Placed = tuple[int, Bag]  # a bag, after its place in the export


@dataclass
class Dataset:
    """The conversations to learn from, with their labels as arrays."""

    bags: list[Bag]
    reported: Array  # for each conversation: 1, 0, or -1 where the export does not say
    weights: Array  # for each conversation: how many of the export's conversations it stands for
    texts: list[str]  # the distinct texts
    rows: Array  # for each message, bag after bag: its place in `texts`
    sizes: Array  # for each conversation: its number of messages
    decided: Array  # for each message: 1, 0, or -1 for no decision
    drawn: Array  # for each message: its weight in an audit's sample, or 0
    # Without an export, the conversations come from a queue or a sample, and are not the whole traffic.
    has_export: bool = True

    @classmethod
    def of(cls, bags: Iterable[Bag], located: Located, apart: Sequence[list[Decision]] = ()) -> "Dataset":
        """Choose the conversations to learn from.

        Args:
            bags: The export's conversations.
            located: The decisions on their messages, by the place of the bag and then of the message.
            apart: The decisions on each conversation that is not in the export. They hold their own texts.
        """
        labelled, sampled, sample_weight = _chosen(bags, located)
        kept = [*map(bag_of, apart), *(bag for _, bag in labelled + sampled)]
        decisions: list[Decision | None] = [decision for of_bag in apart for decision in of_bag]
        for place, bag in labelled + sampled:
            of_bag = located.get(place, {})
            decisions += [of_bag.get(message) for message in range(len(bag["texts"]))]
        row_of_text: dict[str, int] = {}
        rows = [row_of_text.setdefault(text, len(row_of_text)) for bag in kept for text in bag["texts"]]
        return cls(
            kept,
            reported=np.array([-1 if bag.get("label") is None else bag.get("label") for bag in kept], int),
            weights=np.repeat([1, sample_weight], [len(kept) - len(sampled), len(sampled)]),
            texts=list(row_of_text),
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
        """Count how often each conversation holds each text, as `[conversations, texts]`."""
        ones = np.ones(len(self.rows))
        return sparse.csr_array((ones, (self.bag_of_message, self.rows)), (len(self.bags), len(self.texts)))

    def worst(self, of_texts: Array) -> Array:
        """Given a value for each text, give the highest in each conversation."""
        return np.maximum.reduceat(of_texts[self.rows], self.sizes.cumsum() - self.sizes)

    def copies(self) -> Array:
        """Give the number of the traffic's messages that each text stands for."""
        of_messages = self.weights[self.bag_of_message]
        if not self.has_export and self.drawn.any():
            of_messages = self.drawn
        return np.bincount(self.rows, of_messages, len(self.texts))


def _chosen(bags: Iterable[Bag], located: Located) -> tuple[list[Placed], list[Placed], float]:
    """Give the reported or decided bags, a sample of the others, and how many each sampled one stands for.

    It takes one pass and bounded memory. A hash of its id decides whether a bag is sampled, so the input's
    order does not matter.
    """
    labelled: list[tuple[int, int, Bag]] = []
    sampled: list[tuple[int, int, Bag]] = []  # a heap, whose highest hash leaves first
    others = 0
    sampled_messages = 0
    for place, bag in enumerate(bags):
        entry = (-xxhash.xxh3_64_intdigest(bag["id"].encode("utf-8", "replace")), place, bag)
        if bag.get("label") or place in located:
            labelled.append(entry)
            continue
        heapq.heappush(sampled, entry)
        others += 1
        sampled_messages += len(bag["texts"])
        while sampled_messages > SAMPLED_MESSAGES and len(sampled) > FEWEST_SAMPLED:
            _, _, dropped = heapq.heappop(sampled)
            sampled_messages -= len(dropped["texts"])
    return (
        [(place, bag) for _, place, bag in sorted(labelled)],
        [(place, bag) for _, place, bag in sorted(sampled)],
        others / max(len(sampled), 1),
    )
