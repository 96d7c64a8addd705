"""Scores to flags and prediction records."""

from collections.abc import Mapping, Sequence
from typing import Any

from .configuration import MultiInstanceConfig

# A bag's lists that reach the prediction, and the key that each instance gets.
INSTANCE_KEYS = {
    "instance_ids": "id",
    "instance_authors": "author",
    "instance_times": "time",
    "instance_starts": "start",
    "instance_ends": "end",
}


def flag(config: MultiInstanceConfig, score: float, scores: Sequence[float]) -> tuple[bool, list[bool]]:
    """Flag a bag and its instances.

    With `consistent_flags` both levels must agree, so a flagged bag has a flagged instance and a
    clear one has none.
    """
    bag = score >= config.bag_threshold
    instances = [instance >= config.instance_threshold for instance in scores]
    if not config.consistent_flags:
        return bag, instances
    return bag and any(instances), [bag and instance for instance in instances]


def prediction_record(
    config: MultiInstanceConfig, bag: Mapping[str, Any], score: float, scores: Sequence[float]
) -> dict[str, Any]:
    # A blank message keeps its place, and passes no threshold.
    eligible = [s if text.strip() else -1.0 for text, s in zip(bag["texts"], scores, strict=True)]
    flagged, flags = flag(config, score, eligible)
    carried = {key: bag[name] for name, key in INSTANCE_KEYS.items() if bag.get(name) is not None}
    instances = [
        {"text": text, "score": max(eligible[place], 0.0), "flagged": flags[place]}
        | {key: values[place] for key, values in carried.items()}
        for place, text in enumerate(bag["texts"])
    ]
    return {"id": bag["id"], "score": score, "flagged": flagged, "instances": instances}
