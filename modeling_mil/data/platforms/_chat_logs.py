"""What the logs of chats with a model share: a record is a conversation, and a role is an author."""

from collections.abc import Callable, Iterator
from typing import Any

from ..columns import names_of, plain
from . import SYSTEM, Export, Post, has

MACHINERY = ("system", "developer", "tool", "function", "function_call", "observation")
OWN_COLUMNS = names_of("text") | names_of("author")  # a turn with these is a row of someone's own table


def is_chat_log(export: Export, key: str, *turn_keys: str) -> bool:
    turns = export.first.get(key)
    if not (isinstance(turns, list) and turns and has(turns[0], *turn_keys)):
        return False
    return OWN_COLUMNS.isdisjoint(plain(name) for name in turns[0] if name != "content")


def posts(export: Export, key: str, read_turn: Callable[[Any], tuple[str, Any]]) -> Iterator[Post]:
    """A record keeps its own id and label. With no id it has its place, after its file's name in a folder."""
    for place, record in enumerate(export.records()):
        named = {plain(name): value for name, value in record.items() if value is not None}
        ids = [named[name] for name in ("id", *sorted(names_of("bag", 2))) if name in named]
        own = ids[0] if ids else f"{export.name}/{place}" if export.file.in_folder else place
        label = next((named[name] for name in sorted(names_of("label")) if name in named), None)
        for turn in record[key]:
            role, text = read_turn(turn)
            time = next((str(turn[name]) for name in turn if plain(name) in names_of("time")), None)
            yield Post(own, text, role, turn.get("id"), time, SYSTEM if role in MACHINERY else None, label)
