"""The one rule for which message a decision is about.

A message is known by its id, or else by its author, time and text. A decision also names the text that was
decided, and lapses when that changes. Format 1 knew only the id, or else the text.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from itertools import repeat

from ..records import Bag

UNIQUE_ID = 6  # characters; a shorter message id may count from 1 in each conversation


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def instance_keys(bag: Bag, id_is_position: bool = False) -> list[str]:
    """Where neither the conversation nor the message has anything to be known by, what came before counts."""
    gaps, keys, before = [None] * len(bag["texts"]), [], ""
    ids, authors, times = bag.get("instance_ids"), bag.get("instance_authors"), bag.get("instance_times")
    for text, own, author, time in zip(
        bag["texts"], ids or gaps, authors or gaps, times or gaps, strict=True
    ):
        if own:
            keys.append(f"id:{own}")
        elif author or time:
            keys.append(f"{'timed' if time else 'by'}:{text_hash(repr((author or '', time or '', text)))}")
        else:
            keys.append(f"text:{text_hash(before + text)}")
            before = keys[-1] if id_is_position else ""
    return _numbered(keys)


def first_format_keys(bag: Bag) -> list[str]:
    pairs = zip(bag["texts"], bag.get("instance_ids") or repeat(None), strict=False)
    return _numbered(f"id:{own}" if own else f"text:{text_hash(text)}" for text, own in pairs)


def first_message_key(key: str) -> str:
    """For a conversation whose id is only its position, which moves as the export grows."""
    return f"first:{key}"


def may_follow(key: str, old_bag_id: str, new_bag_id: str) -> bool:
    """Whether a decision follows its message into a conversation of another id.

    It does if no other message can have that key, or if the conversation is a piece of the same channel.
    """
    if key.startswith("timed:") or (key.startswith("id:") and len(key) - len("id:") >= UNIQUE_ID):
        return True
    channel = old_bag_id.rpartition("/")[0] or old_bag_id
    # The ids of some stored decisions are names that were cut at their first dot.
    is_piece = new_bag_id.startswith((f"{old_bag_id}/", f"{old_bag_id}."))
    return is_piece or (not key.startswith("id:") and channel in (new_bag_id, new_bag_id.rpartition("/")[0]))


def _numbered(keys: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for key in keys:
        seen[key] += 1
        numbered.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
    return numbered
