"""JSON for millions of records, by orjson.

It refuses half an emoji, which platforms leave when they shorten a message. Python's own module keeps that
as an escape, and so takes those few records.
"""

import json
from typing import Any

import orjson

# Some readers of lines break at these characters too.
LINE_BREAKS = {"\x85".encode(): rb"\u0085", "\u2028".encode(): rb"\u2028", "\u2029".encode(): rb"\u2029"}


def to_json(value: Any) -> bytes:
    """Encode a value as compact JSON in UTF-8."""
    try:
        return orjson.dumps(value)
    except TypeError:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return text.encode("utf-8", "backslashreplace")


def from_json(encoded: bytes) -> Any:
    """Decode what `to_json` gave."""
    try:
        return orjson.loads(encoded)
    except orjson.JSONDecodeError:
        return json.loads(encoded)


def json_line(value: Any) -> bytes:
    """Encode a value as one line of a JSON Lines file."""
    line = to_json(value)
    if not line.isascii():
        for character, escape in LINE_BREAKS.items():
            line = line.replace(character, escape)
    return line + b"\n"
