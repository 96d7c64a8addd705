"""Nested records to flat ones, with no reply lost.

A message's words may stand in a list of typed parts, as the APIs of language models write them. Those parts
are joined first.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ...errors import InputError
from .. import limits
from ..columns import names_of, plain
from ..options import ReadOptions

HOLDERS = ("content", "parts", "text", "body", "message")
TEXTS = names_of("text") - {"texts", "messages"}
OF_A_MESSAGE = names_of("author") | names_of("time") | names_of("instance_label") | {"role", "label"}
REPLIES = {"replies", "children", "comments", "responses", "answers"}
MONGO = {"$oid", "$date", "$numberLong", "$numberInt", "$numberDouble", "$numberDecimal"}  # wrap plain values
PLAIN = {str, int, float, bool, type(None)}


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
        new_key = "text" if holders[0] == "parts" else holders[0]
        key = beside[0] if beside else new_key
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


def flat_records(record: Any, where: str, options: ReadOptions) -> Iterator[dict[str, Any]]:
    """Yield a record as a flat one, or a message with replies as a flat record for each.

    They share the first one's conversation and label.
    """
    if type(record) is dict and PLAIN.issuperset(map(type, record.values())):
        yield record
        return
    if not (options.text_column or "").rpartition(".")[0].endswith(HOLDERS):  # unless the parts are asked for
        record = with_parts_joined(record)
    keys = (
        _reply_keys(record) if isinstance(record, Mapping) and "." not in (options.text_column or "") else []
    )
    if not (keys and _has_text(record, options.text_column)):
        yield flatten(record, where)
        return
    first, *replies = (flatten(message, where) for message in _depth_first([record], where, 0))
    shared = {
        key: first[key]
        for key in first
        if plain(key) in {*names_of("bag", 2), plain(options.bag_column or "")}
    }
    shared = shared or {"conversation": first.get("id", where)}
    labels = {key: first[key] for key in first if plain(key) in names_of("label")}
    yield from (labels | message | shared for message in (first, *replies))


def flatten(record: Any, where: str, depth: int = 0) -> dict[str, Any]:
    """Turn nested keys into dotted paths, and a list of objects into a list for each key."""
    if isinstance(record, list):
        record = {"texts": record}
    if not isinstance(record, Mapping):
        raise InputError(f'{where}: not a record. Write {{"texts": ["first text", "second text"]}}.')
    _check_depth(depth, where)
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if hasattr(value, "tolist"):
            value = value.tolist()
        while isinstance(value, Mapping) and len(value) == 1 and value.keys() <= MONGO:
            [value] = value.values()
        if isinstance(value, Mapping):
            flat |= {f"{key}.{name}": inner for name, inner in flatten(value, where, depth + 1).items()}
        elif holds_objects(value):
            items = [flatten(item, where, depth + 1) for item in _depth_first(value, where, depth)]
            names = dict.fromkeys(name for item in items for name in item)
            flat |= {f"{key}.{name}": [item.get(name) for item in items] for name in names}
        else:
            flat[str(key)] = value
    return flat


def holds_objects(value: Any) -> bool:
    """Say whether a value is a list of objects."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, Mapping) for item in value)


def _depth_first(messages: list[Any], where: str, depth: int) -> Iterator[Mapping[str, Any]]:
    _check_depth(depth, where)
    for message in messages:
        keys = _reply_keys(message) if _has_text(message) else []
        yield {key: value for key, value in message.items() if key not in keys} if keys else message
        for key in keys:
            yield from _depth_first(list(message[key]), where, depth + 1)


def _reply_keys(message: Mapping[str, Any]) -> list[str]:
    lists = {
        key: value.tolist() if hasattr(value, "tolist") else value
        for key, value in message.items()
        if key in REPLIES
    }
    return [
        key
        for key, value in lists.items()
        if value == [] or (holds_objects(value) and any(map(_has_text, value)))
    ]


def _has_text(message: Mapping[str, Any], named: str | None = None) -> bool:
    return any(
        isinstance(value, str) and (key == named or plain(str(key)) in names_of("text"))
        for key, value in message.items()
    )


def _check_depth(depth: int, where: str) -> None:
    if depth > limits.JSON_DEPTH:
        raise InputError(f"{where}: nested over {limits.JSON_DEPTH} levels deep. Flatten it.")
