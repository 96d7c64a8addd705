"""The record that every dataset holds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import datasets


class Message(NamedTuple):
    """One message of a dataset, with its label."""

    id: str
    text: str
    label: int


def bag_features() -> datasets.Features:
    """Give the columns of a dataset of bags, with their types."""
    return datasets.Features(
        {
            "id": datasets.Value("string"),
            "texts": [datasets.Value("string")],
            "label": datasets.Value("int64"),
            "instance_labels": [datasets.Value("int64")],
            "instance_ids": [datasets.Value("string")],
        }
    )


def bag_record(bag_id: str, messages: Sequence[Message]) -> dict[str, Any]:
    """Make a bag of messages. It is offensive if any of them is."""
    return {
        "id": bag_id,
        "texts": [message.text for message in messages],
        "label": max(message.label for message in messages),
        "instance_labels": [message.label for message in messages],
        "instance_ids": [message.id for message in messages],
    }
