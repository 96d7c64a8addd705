"""Which labels a model has learned from. Its config holds a short hash of each, and no text."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

import xxhash

from ..records import Decision

CONFIG_KEY = "learned_labels"
SIZE = 6  # bytes


def mark_of(decision: Decision) -> bytes:
    """Give the short hash that stands for a label."""
    return xxhash.xxh3_64_digest(ascii((decision["bag_id"], decision["instance_key"])).encode())[:SIZE]


def marks_in(config: Mapping[str, Any]) -> set[bytes]:
    """Give the hashes of the labels that a model has learned from."""
    joined = base64.b64decode(config.get(CONFIG_KEY, ""))
    return {joined[start : start + SIZE] for start in range(0, len(joined), SIZE)}


def count_learned(config: Mapping[str, Any], decisions: Iterable[Decision]) -> int:
    """Count those of these labels that the model has learned from."""
    marks = marks_in(config)
    return sum(decision["label"] is not None and mark_of(decision) in marks for decision in decisions)


def with_marks(config: Mapping[str, Any], decisions: Iterable[Decision]) -> dict[str, str]:
    """Give the config's entry that records these labels beside the earlier ones."""
    marks = marks_in(config) | set(map(mark_of, decisions))
    return {CONFIG_KEY: base64.b64encode(b"".join(sorted(marks))).decode()} if marks else {}
