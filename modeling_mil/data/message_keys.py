"""Names for messages and conversations that outlast a new export."""

import hashlib
from collections import Counter
from collections.abc import Sequence


def instance_keys(texts: Sequence[str], ids: Sequence[str | None] | None) -> list[str]:
    """A message's id, or else a hash of its text."""
    seen: Counter[str] = Counter()
    keys = []
    for text, own in zip(texts, ids or [None] * len(texts), strict=True):
        key = (
            f"id:{own}" if own else f"text:{hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()[:16]}"
        )
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
    return keys


def first_message_key(key: str) -> str:
    """For a conversation whose id is only its position, which moves as the export grows."""
    return f"first:{key}"
