"""Checking the bags that a caller gives."""

from collections.abc import Mapping, Sequence
from typing import Any

from .errors import ModelError

BagInput = Sequence[str] | Mapping[str, Any]
# A bag's lists that reach the prediction, and the key that each instance gets.
INSTANCE_KEYS = {
    "instance_ids": "id",
    "instance_authors": "author",
    "instance_times": "time",
    "instance_starts": "start",
    "instance_ends": "end",
}


def texts_of(bag: BagInput, number: int) -> list[str]:
    texts = bag.get("texts") if isinstance(bag, Mapping) else bag
    if texts is None or isinstance(texts, str) or not hasattr(texts, "__len__"):
        raise ModelError(
            f"Bag {number} is not a list of texts. Give a list of bags: "
            "[['first text', 'second text']] or [{'texts': ['first text', 'second text']}]."
        )
    if len(texts) == 0:
        raise ModelError(f"Bag {number} is empty. Give it at least one text, or leave it out.")
    if not all(isinstance(text, str) for text in texts):
        raise ModelError(f"Bag {number} holds something that is not a string. Give texts only.")
    return list(texts)


def as_record(bag: BagInput, place: int) -> dict[str, Any]:
    """A bag with no id gets its place, from "0"."""
    record = dict(bag) if isinstance(bag, Mapping) else {}
    record["texts"] = texts_of(bag, place + 1)
    if record.get("id") is None:
        record["id"] = str(place)
    for key in INSTANCE_KEYS:
        if record.get(key) is not None and len(record[key]) != len(record["texts"]):
            raise ModelError(f"Bag {place + 1} needs one entry in {key} for each of its texts.")
    if isinstance(context := record.get("context"), int) and not 0 <= context < len(record["texts"]):
        raise ModelError(
            f"In bag {place + 1}, `context` counts the first texts, and must leave one to score."
        )
    record["context"] = (
        context if isinstance(context, int) else 0
    )  # a dataset may have such a column of its own
    return record


def encodable(text: str) -> str:
    """Half an emoji, as platforms leave when they shorten a message, would crash the tokenizer."""
    return text.encode("utf-8", "replace").decode("utf-8")
