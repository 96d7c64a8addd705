"""Messages whose words stand in a list of typed parts, as the APIs of language models write them."""

from collections.abc import Mapping
from typing import Any

from .. import limits
from ..columns import names_of, plain

HOLDERS = ("content", "parts", "text", "body", "message")
TEXTS = names_of("text") - {"texts", "messages"}
OF_A_MESSAGE = names_of("author") | names_of("time") | names_of("instance_label") | {"role", "label"}


def with_parts_joined(value: Any, depth: int = 0) -> Any:
    """Give a record in which each message's parts are one text, at any depth."""
    if depth > limits.JSON_DEPTH:
        return value  # flattening refuses it
    if isinstance(value, list):
        return [with_parts_joined(item, depth + 1) if isinstance(item, Mapping) else item for item in value]
    if not isinstance(value, Mapping):
        return value
    holders = [key for key in HOLDERS if _are_parts(value.get(key))]
    record = {key: with_parts_joined(inner, depth + 1) for key, inner in value.items() if key not in holders}
    if holders:
        beside = [
            key for key, inner in record.items() if plain(str(key)) in TEXTS and isinstance(inner, str | None)
        ]
        key = beside[0] if beside else "text" if holders[0] == "parts" else holders[0]
        text = record.get(key) or ""
        words = [part for holder in holders for part in _words(value[holder]) if part not in text]
        record[key] = "\n".join(filter(None, [text, *words]))
    return record


def _are_parts(value: Any) -> bool:
    parts = [item for item in value if not isinstance(item, str)] if isinstance(value, list) else []
    return bool(parts) and all(
        isinstance(part, Mapping)
        and ("type" in part or part.keys() == {"text"})
        and OF_A_MESSAGE.isdisjoint(plain(str(key)) for key in part)
        for part in parts
    )


def _words(value: Any) -> list[str]:
    """A part may hold parts of its own, or its text under `value`."""
    if isinstance(value, Mapping):
        value = [value.get(key) for key in (*HOLDERS, "value", "refusal", "transcript", "caption")]
    if isinstance(value, list):
        return [words for item in value for words in _words(item)]
    return [value] if isinstance(value, str) else []
