"""Cutting a channel into conversations."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC

from ..errors import InputError
from .options import ReadOptions
from .rows import Row
from .values import parse_time

logger = logging.getLogger(__name__)
SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


@dataclass(slots=True)
class Part:
    """A channel's latest."""

    id: str
    messages: int
    seen: int  # in the whole channel
    last_time: float


def split_rows(rows: Iterable[Row], options: ReadOptions) -> Iterator[Row]:
    """Cut each channel into conversations, by silences or by length.

    A part is named by its first message's id, time or place, so a longer export keeps the names.

    An offensive conversation's label stays only if it is not cut, since some of its parts may be clear.
    """
    silence = _seconds(options.split_after)
    most = options.split_every
    if most is not None and most < 1:
        raise InputError(f"--split_every is a number of messages, 1 or more, and not {most}.")
    parts: dict[str, Part] = {}
    offensive: dict[str, str] = {}  # with the place that says so
    for number, row in enumerate(rows):
        channel = str(number) if row.bag_id is None else row.bag_id
        if row.label:
            offensive[channel] = row.where
            row = row._replace(label=None)
        for place in range(len(row.lists["texts"])):
            lists = {key: values[place : place + 1] for key, values in row.lists.items()}
            written = lists.get("instance_times", [None])[0]
            time = _time(written, row.where, options) if silence else 0
            part = parts.get(channel)
            if part is None or part.messages == most or (silence and abs(time - part.last_time) > silence):
                seen = part.seen if part else 0
                name = lists.get("instance_ids", [None])[0] or (seen if most else written)
                part = parts[channel] = Part(f"{channel}/{name}", 0, seen, time)
            part.messages += 1
            part.seen += 1
            part.last_time = time
            yield Row(row.where, part.id, False, row.label, lists, row.has_quote, row.opens)
    whole = [channel for channel in offensive if parts[channel].messages == parts[channel].seen]
    yield from (Row(offensive[channel], parts[channel].id, False, 1, {"texts": []}) for channel in whole)
    if cut := len(offensive) - len(whole):
        logger.warning(
            "%d offensive conversations were split, and their parts have no label: nothing says which of "
            "them holds the abuse. Name the reported messages with --positive_ids, or don't split.",
            cut,
        )


def seconds_of(written: str) -> float | None:
    """Give a written time in Unix seconds, or None if it can't be read or could be read in two ways."""
    try:
        return _time(written, "", ReadOptions())
    except InputError:
        return None


def _seconds(asked: str | None) -> float | None:
    if asked is None:
        return None
    found = re.fullmatch(rf"(\d+(?:\.\d+)?) ?({'|'.join(SECONDS)})", str(asked).strip().lower())
    if not found or not float(found[1]):
        raise InputError(f"--split_after is a time such as 90s, 30m, 2h or 1d, and not {asked!r}.")
    return float(found[1]) * SECONDS[found[2]]


def _time(written: str | None, where: str, options: ReadOptions) -> float:
    if not written:
        raise InputError(
            f"{where}: --split_after needs each message's time. Give --time_column, or use --split_every."
        )
    try:
        time = parse_time(written, options.date_order)
    except ValueError as error:
        raise InputError(f"{where}: --split_after can't use the time {written!r}: {error}.") from error
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
