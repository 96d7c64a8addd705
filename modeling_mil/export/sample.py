"""The conversations that an export is calibrated and checked on."""

from itertools import islice

from ..data.options import ReadOptions
from ..data.reading import open_bags
from ..sample import SAMPLE

MOST_BAGS, MOST_TEXTS = 100, 8


def check_bags(file: str | None = None, options: ReadOptions | None = None) -> list[list[str]]:
    """The first of a user's file, or else the toy sample."""
    bags = open_bags(file or SAMPLE / "test.jsonl", options or ReadOptions(), labels=False)
    return [bag["texts"][:MOST_TEXTS] for bag in islice(bags, MOST_BAGS)]
