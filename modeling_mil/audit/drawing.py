"""Drawing messages with known chances, so that a few hundred labels measure all of the traffic."""

import heapq
import math
import random
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import xxhash

from ..data.message_keys import stem_of
from ..model.prediction import Message, Prediction
from ..records import Drawing

# A score overstates the chance of abuse, since it is calibrated as if half of all messages were abuse. In
# real traffic, a message has even odds when its logit is about this far above the threshold's.
EVEN_ODDS_ABOVE = 2.0
LEAST_INTEREST = 0.03  # it bounds the weights, and so how much one miss can sway the recall
LIVE = "live"  # the name of a service's traffic, and of its draw
CONTEXT = 3  # messages on each side
# Is given every prediction in order, and returns a function that makes the conversation as reviewers see it.
# That is slow, so it is called only for the few conversations that are drawn from.
Prepare = Callable[[Prediction], Callable[[], dict[str, Any]]]


class Drawn(NamedTuple):
    """A message of a sample, with the number of messages that it stands for."""

    weight: float
    order: tuple[int, int]  # the places of its conversation and of itself
    bag: dict[str, Any]  # the stretch of conversation around it, as reviewers see it
    place: int  # in that stretch
    drawing: Drawing  # its score and flag when it was drawn

    @property
    def message(self) -> dict[str, Any]:
        """The message that was drawn."""
        return self.bag["instances"][self.place]


class _Candidate(NamedTuple):
    priority: float
    order: tuple[int, int]
    interest: float
    bag: dict[str, Any]
    place: int


def drawing_of(bag: Mapping[str, Any], place: int, traffic: str, draw: str, order: int) -> Drawing:
    """Record how a drawn message was flagged, for the audit."""
    message = bag["instances"][place]
    threshold = bag.get("threshold", bag["model_policy"]["threshold"])
    reasons = message.get("flagged_by", ())
    return {
        "traffic": traffic,
        "draw": draw,
        "order": order,
        "score": message["score"],
        "threshold": threshold if threshold <= 1 else None,
        "flagged": message["flagged"],
        "always": any(reason != "score" for reason in reasons),
        "never": message["score"] >= threshold and not message["flagged"],
    }


def interest(message: Message, threshold: float) -> float:
    """Give the number that a message's chance of being drawn is in proportion to.

    It is the root of how likely the message is to be abuse.
    """
    threshold = min(max(threshold, 0.01), 0.99) if math.isfinite(threshold) else 0.5
    score = max(message["score"], threshold * message["flagged"])
    against = math.exp(EVEN_ODDS_ABOVE) * threshold / (1 - threshold)
    return max(math.sqrt(score / (score + (1 - score) * against)), LEAST_INTEREST)


def draw(predictions: Iterable[Prediction], size: int, seed: int, prepare: Prepare) -> list[Drawn]:
    """Draw by priority sampling (Duffield, Lund and Thorup 2007), in one pass.

    Each message gets a random priority that grows with its interest, and the `size` highest are kept. They
    come in random order.
    """
    rng = random.Random(seed)
    traffic = xxhash.xxh3_64()
    kept: list[_Candidate] = []  # a heap, with one more than is drawn
    for number, bag in enumerate(predictions):
        shown = cache(prepare(bag))
        texts = [message.get("text") for message in bag["instances"]]
        traffic.update(ascii([bag.get("id"), *texts]).encode())
        for place, message in enumerate(bag["instances"]):
            if message.get("context"):
                continue
            message_interest = interest(message, bag["model_policy"]["threshold"])
            priority = message_interest / (1 - rng.random())
            if len(kept) <= size or priority > kept[0].priority:
                stretch, place_in_stretch = _stretch_around(shown(), place)
                candidate = _Candidate(priority, (number, place), message_interest, stretch, place_in_stretch)
                heapq.heappush(kept, candidate)
                if len(kept) > size + 1:
                    heapq.heappop(kept)
    # The highest priority that was left out sets the weights.
    bar = heapq.heappop(kept).priority if len(kept) > size else 0.0
    kept.sort(key=lambda candidate: candidate.order)
    rng.shuffle(kept)
    # The same draw has the same name, and so counts once however often it is given.
    chosen = [(candidate.priority, candidate.order) for candidate in kept]
    name = xxhash.xxh3_64_hexdigest(ascii([traffic.hexdigest(), *chosen]).encode())
    return [
        Drawn(
            weight=max(bar / candidate.interest, 1.0),
            order=candidate.order,
            bag=candidate.bag,
            place=candidate.place,
            drawing=drawing_of(candidate.bag, candidate.place, traffic.hexdigest(), name, row),
        )
        for row, candidate in enumerate(kept)
    ]


def _stretch_around(bag: dict[str, Any], place: int) -> tuple[dict[str, Any], int]:
    """Cut a conversation down to one message and its context. Gives the message's new place too."""
    first = max(place - CONTEXT, 0)
    return bag | {"instances": bag["instances"][first : place + CONTEXT + 1], "flagged": False}, place - first


class LiveDraw:
    """Draws about `share` of a stream. A message that is sent again under its ids meets the same fate."""

    def __init__(self, share: float) -> None:
        self.share = share
        # A running mean, which starts as if it had seen some ordinary messages.
        self.seen = 20
        self.mean_interest = 2 * LEAST_INTEREST

    def draw(self, bag: dict[str, Any], is_nameless: bool = False) -> dict[int, tuple[float, Drawing]]:
        """Give the weight and the drawing of each drawn message, by its place in `bag`.

        A conversation that came with no id `is_nameless`. It can't be known again, so its draw is random.
        """
        drawn = {}
        for place, message in enumerate(bag["instances"]):
            if message.get("context"):
                continue
            message_interest = interest(message, bag["model_policy"]["threshold"])
            probability = self._probability(message_interest)
            name = ascii((bag["key"], stem_of(message["identity"]))).encode()
            fate = random.random() if is_nameless else xxhash.xxh3_64_intdigest(name) / 2**64
            if fate < probability:
                drawn[place] = (1 / probability, drawing_of(bag, place, LIVE, LIVE, 0))
            self._update_mean(message_interest)
        return drawn

    def _probability(self, message_interest: float) -> float:
        if self.share == 1:
            return 1.0
        return min(self.share * message_interest / self.mean_interest, 1.0)

    def _update_mean(self, message_interest: float) -> None:
        self.seen = min(self.seen + 1, 10_000)
        # No chance can be above 1, so any interest beyond that does not count, and the others make up for it.
        counted = min(message_interest, self.mean_interest / self.share)
        self.mean_interest += (counted - self.mean_interest) / self.seen
