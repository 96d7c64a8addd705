"""Drawing messages with known chances, so that a few hundred labels measure all of the traffic."""

import heapq
import math
import random
from collections.abc import Iterable
from typing import Any, NamedTuple

import xxhash

from ..model.prediction import Message, Prediction

# A score is as if half of all messages were abuse. At a real rate, the odds are even this far above the
# threshold, in logits.
EVEN_ODDS_ABOVE = 2.0
LEAST_INTEREST = 0.03  # it bounds the weights, and so how much one miss can sway the recall
CONTEXT = 3  # messages on each side


class Drawn(NamedTuple):
    weight: float
    order: tuple[int, int]  # the places of its conversation and of itself
    bag: dict[str, Any]  # the stretch around it, as `for_review` gives it
    place: int  # in that stretch

    @property
    def message(self) -> dict[str, Any]:
        return self.bag["instances"][self.place]


def interest(message: Message, threshold: float) -> float:
    """A message's chance is in proportion to this: the root of how likely it is to be abuse."""
    threshold = min(max(threshold, 0.01), 0.99) if math.isfinite(threshold) else 0.5
    score = max(message["score"], threshold * message["flagged"])
    against = math.exp(EVEN_ODDS_ABOVE) * threshold / (1 - threshold)
    return max(math.sqrt(score / (score + (1 - score) * against)), LEAST_INTEREST)


def draw(predictions: Iterable[Prediction], size: int, seed: int, prepared: Any) -> list[Drawn]:
    """Priority sampling (Duffield, Lund and Thorup 2007): one pass, in the memory of the sample alone.

    They come in random order. `prepared` turns a prediction and its place into what reviewers get.
    """
    chance, kept = random.Random(seed), list[tuple[float, Drawn]]()
    for number, bag in enumerate(predictions):
        shown = None
        for place, message in enumerate(bag["instances"]):
            if message.get("context"):
                continue
            own = interest(message, bag["model_policy"]["threshold"])
            priority = own / (1 - chance.random())
            if len(kept) <= size or priority > kept[0][0]:
                shown, first = shown or prepared(bag, number), max(place - CONTEXT, 0)
                stretch = shown | {
                    "instances": shown["instances"][first : place + CONTEXT + 1],
                    "flagged": False,
                }
                entry = (priority, Drawn(own, (number, place), stretch, place - first))
                (heapq.heappush if len(kept) <= size else heapq.heapreplace)(kept, entry)
    bar = heapq.heappop(kept)[0] if len(kept) > size else 0.0
    drawn = sorted(
        (own._replace(weight=max(bar / own.weight, 1.0)) for _, own in kept), key=lambda own: own.order
    )
    chance.shuffle(drawn)
    return drawn


class LiveDraw:
    """Draws about `share` of a stream. A message that is sent again meets the same fate."""

    def __init__(self, share: float) -> None:
        self.share, self.seen, self.mean_interest = share, 20, 2 * LEAST_INTEREST

    def weights(self, bag: dict[str, Any]) -> dict[int, float]:
        """Of the drawn messages, by place. `bag` is as `for_review` gives it."""
        weights = {}
        for place, message in enumerate(bag["instances"]):
            if message.get("context"):
                continue
            own = interest(message, bag["model_policy"]["threshold"])
            chance = 1.0 if self.share == 1 else min(self.share * own / self.mean_interest, 1.0)
            name = ascii((bag["key"], message["key"], message["text_hash"])).encode()
            if xxhash.xxh3_64_intdigest(name) / 2**64 < chance:
                weights[place] = 1 / chance
            self.seen = min(self.seen + 1, 10_000)
            # A message can't be drawn more than surely, and the others make up for that.
            self.mean_interest += (min(own, self.mean_interest / self.share) - self.mean_interest) / self.seen
        return weights
