"""The one place that decides a flag: a pure function of a prediction's scores and a policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Protocol

from .bag_input import MadeUpId
from .prediction import Message, ModelPolicy, Prediction
from .settings import SEVERE


class Phrases(Protocol):
    """A policy's list of phrases."""

    def found_in(self, text: str) -> list[str]:
        """List the phrases that stand in a text."""

    def hidden_in(self, text: str) -> str:
        """Put spaces in the place of the phrases in a text."""


@dataclass(frozen=True)
class Policy:
    """What a community wants flagged. With no `threshold`, the model's own thresholds hold."""

    threshold: float | None = None
    ignore_categories: tuple[str, ...] = ()
    categories: Mapping[str, float] = field(default_factory=dict)  # each flags from its own score
    always_flag: Phrases | None = None
    harmless: Phrases | None = None
    trusted_authors: tuple[str, ...] = ()
    conversations: Mapping[str, "Policy"] = field(default_factory=dict)  # by a pattern of ids, each whole

    def of(self, bag_id: str) -> "Policy":
        """Give the policy of the first pattern that the id matches."""
        if not self.conversations or isinstance(bag_id, MadeUpId):
            return self
        matching = (
            section for pattern, section in self.conversations.items() if fnmatchcase(str(bag_id), pattern)
        )
        return next(matching, self)

    @property
    def parts(self) -> list["Policy"]:
        """This policy, and those of its sections."""
        return [self, *self.conversations.values()]

    def shown(self, text: str) -> str:
        """Give what the model reads. Every character keeps its place."""
        return self.harmless.hidden_in(text) if self.harmless else text

    def shown_of(self, bag: Mapping[str, Any]) -> list[str]:
        """Give what the model reads of a bag: its texts after the context, without the harmless phrases."""
        policy = self.of(bag["id"])
        texts = bag["texts"][bag.get("context", 0) :]
        return [*map(policy.shown, texts)] if policy.harmless else texts

    def lowest_flagged_score(self, default: ModelPolicy) -> float:
        """Give a score below which no message is flagged. Categories and phrases can flag any."""
        if self.categories or self.always_flag:
            return 0.0
        return default["threshold"] if self.threshold is None else self.threshold

    def exempts(self, message: Message) -> bool:
        """Say whether a message is never flagged: it is context, or blank, or a trusted author's."""
        return (
            "context" in message
            or not message["text"].strip()
            or message.get("author") in self.trusted_authors
        )

    def ignores(self, message: Message) -> bool:
        """Say whether a message is of some category, and only of ignored ones."""
        found = message.get("category_flags")
        return bool(found) and all(name in self.ignore_categories for name in found or ())


def flagged(prediction: Prediction, policy: Policy) -> Prediction:
    """Give a copy of the prediction with the flags of this policy."""
    copy: Prediction = {**prediction, "instances": [message.copy() for message in prediction["instances"]]}
    set_flags(copy, policy)
    return copy


def set_flags(prediction: Prediction, policy: Policy) -> None:
    """Flag a prediction and its messages, in place.

    Under the model's own thresholds, a message's score counts only if its conversation passes too. So a
    flagged conversation has a flagged message, and a clear one has none, unless the model says otherwise.
    """
    policy = policy.of(prediction["id"])
    default = prediction["model_policy"]
    has_own_threshold = policy.threshold is not None
    threshold = default["threshold"] if policy.threshold is None else policy.threshold
    bag_passes = has_own_threshold or prediction["score"] >= default["bag_threshold"]
    levels_are_apart = not (has_own_threshold or default["consistent_flags"])
    lowest = policy.lowest_flagged_score(default)

    prediction["threshold"] = threshold
    prediction["flagged"] = levels_are_apart and bag_passes
    for message in prediction["instances"]:
        # A screen's guess says only that the score was below the threshold of its own run.
        by_score = message["score"] >= threshold and not message.get("screened")
        by_score = by_score and (bag_passes or levels_are_apart)
        reasons = _reasons(message, policy, by_score) if message["score"] >= lowest else []
        message["flagged"] = bool(reasons)
        message["flagged_by"] = reasons
        if reasons and not (levels_are_apart and reasons == ["score"]):
            prediction["flagged"] = True


def _reasons(message: Message, policy: Policy, reaches_threshold: bool) -> list[str]:
    if policy.exempts(message):
        return []
    reasons = ["score"] if reaches_threshold and not policy.ignores(message) else []
    for name, threshold in policy.categories.items():
        if name not in policy.ignore_categories and message["categories"][name] >= threshold:
            reasons.append(f"category:{name}")
    if policy.always_flag:  # it wins over `harmless`
        reasons += [f"phrase:{phrase}" for phrase in policy.always_flag.found_in(message["text"])]
    return reasons


def is_severe(message: Mapping[str, Any]) -> bool:
    """Say whether a message calls for haste. One that the policy leaves unflagged never does."""
    return bool(message["flagged"]) and SEVERE in message.get("category_flags", ())
