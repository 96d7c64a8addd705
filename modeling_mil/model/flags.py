"""Scores to flags and prediction records."""

from collections.abc import Mapping, Sequence
from typing import Any

from .bag_input import INSTANCE_KEYS
from .prediction import BagScores, Message, Prediction, TextScores
from .settings import Settings


def flag(settings: Settings, score: float, passes: Sequence[bool]) -> tuple[bool, list[bool]]:
    """Flag a bag and its instances, which `passes` their own threshold or not.

    With `consistent_flags` both levels must agree, so a flagged bag has a flagged instance and a
    clear one has none.
    """
    bag = score >= settings.bag_threshold
    if not settings.consistent_flags:
        return bag, list(passes)
    return bag and any(passes), [bag and instance for instance in passes]


def prediction_record(settings: Settings, bag: Mapping[str, Any], scores: BagScores) -> Prediction:
    messages = [message_record(settings, *pair) for pair in zip(bag["texts"], scores.texts, strict=True)]
    score = max(message["score"] for message in messages) if settings.takes_worst_message else scores.score
    flagged, flags = flag(settings, score, [message["flagged"] for message in messages])
    for message, own in zip(messages, flags, strict=True):
        message["flagged"] = own
    for name, key in INSTANCE_KEYS.items():
        if bag.get(name) is not None:
            for message, value in zip(messages, bag[name], strict=True):
                message[key] = value  # type: ignore[literal-required]
    return {"id": bag["id"], "score": score, "flagged": flagged, "instances": messages}


def message_record(settings: Settings, text: str, scores: TextScores) -> Message:
    """A blank message keeps its place, scores 0 and passes no threshold."""
    is_blank = not text.strip()
    score, may_pass = (0.0, False) if is_blank else _without_ignored(settings, scores)
    message: Message = {
        "text": text,
        "score": score,
        "flagged": may_pass and score >= settings.instance_threshold,
    }
    if scores.categories is not None:
        message["categories"] = dict.fromkeys(scores.categories, 0.0) if is_blank else dict(scores.categories)
        message["category_flags"] = [] if is_blank else _reached(settings, scores.categories)
    if scores.highlights is not None:
        message["highlights"] = [highlight.copy() for highlight in scores.highlights]
    if scores.screened:
        message["screened"] = True
    return message


def _without_ignored(settings: Settings, scores: TextScores) -> tuple[float, bool]:
    """A message of ignored categories alone is not flagged, and scores as its highest other category."""
    if not (settings.ignored_categories and scores.categories):
        return scores.score, True
    found = set(_reached(settings, scores.categories))
    if not found or not found <= set(settings.ignored_categories):
        return scores.score, True
    others = [own for name, own in scores.categories.items() if name not in settings.ignored_categories]
    return min(scores.score, max(others, default=0.0)), False


def _reached(settings: Settings, categories: dict[str, float]) -> list[str]:
    return [name for name, score in categories.items() if score >= settings.category_thresholds[name]]
