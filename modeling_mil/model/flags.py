"""The one place that decides a flag: a pure function of a prediction's scores and a policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Protocol

from .prediction import Message, Prediction


class Phrases(Protocol):
    def found_in(self, text: str) -> list[str]: ...

    def hidden_in(self, text: str) -> str: ...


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
        """That of the first pattern which the id matches."""
        matching = (own for pattern, own in self.conversations.items() if fnmatchcase(str(bag_id), pattern))
        return next(matching, self)

    @property
    def parts(self) -> list["Policy"]:
        return [self, *self.conversations.values()]

    def shown(self, text: str) -> str:
        """What the model reads. Every character keeps its place."""
        return self.harmless.hidden_in(text) if self.harmless else text

    def exempts(self, message: Message) -> bool:
        return (
            "context" in message
            or not message["text"].strip()
            or message.get("author") in self.trusted_authors
        )

    def ignores(self, message: Message) -> bool:
        """It is of some category, and only of ignored ones."""
        found = message.get("category_flags")
        return bool(found) and all(name in self.ignore_categories for name in found or ())


def flagged(prediction: Prediction, policy: Policy) -> Prediction:
    """The same prediction, with the flags of this policy.

    Under the model's own thresholds, a message's score counts only if its conversation passes too. So a
    flagged conversation has a flagged message, and a clear one has none, unless the model says otherwise.
    """
    policy, default = policy.of(prediction["id"]), prediction["model_policy"]
    if policy.threshold is None:
        threshold, passes = default["threshold"], prediction["score"] >= default["bag_threshold"]
        is_apart = not default["consistent_flags"]
    else:
        threshold, passes, is_apart = policy.threshold, True, False
    messages, is_flagged = [], is_apart and passes
    for message in prediction["instances"]:
        reasons = _reasons(message, policy, (passes or is_apart) and message["score"] >= threshold)
        messages.append(own := message.copy())
        own["flagged"] = bool(reasons)
        own.pop("flagged_by", None)
        if reasons:
            own["flagged_by"] = reasons
            is_flagged = is_flagged or not is_apart or reasons != ["score"]
    return {**prediction, "flagged": is_flagged, "instances": messages}


def _reasons(message: Message, policy: Policy, reaches_threshold: bool) -> list[str]:
    if policy.exempts(message):
        return []
    reasons = ["score"] if reaches_threshold and not policy.ignores(message) else []
    for name, threshold in policy.categories.items():
        if name not in policy.ignore_categories and message["categories"][name] >= threshold:
            reasons.append(f"category:{name}")
    if policy.always_flag:
        reasons += [f"phrase:{own}" for own in policy.always_flag.found_in(policy.shown(message["text"]))]
    return reasons
