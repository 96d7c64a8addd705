"""What the logs of chats with a model share: a record is a conversation, and a role is an author."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..columns import names_of, plain
from . import SYSTEM, Export, Post, each, has

MACHINERY = ("system", "developer", "tool", "function", "function_call", "observation")
OWN_COLUMNS = names_of("text") | names_of("author")  # a turn with these is a row of someone's own table


def is_chat_log(export: Export, key: str, *turn_keys: str) -> bool:
    """Say whether the file's records have a list under `key`, whose turns have these keys."""
    records = export.outline[:3] if isinstance(export.outline, list) else [export.top]
    lists = (record.get(key) for record in records if isinstance(record, dict))
    turn = next(
        (turn for turns in lists if isinstance(turns, list) for turn in turns if has(turn, *turn_keys)), None
    )
    return turn is not None and OWN_COLUMNS.isdisjoint(plain(name) for name in turn if name != "content")


def posts(
    export: Export, turns_of: Callable[[Any], list[Any]], read_turn: Callable[[Any], Post]
) -> Iterator[Post]:
    """Yield a post for each turn of each record.

    A record keeps its own id and label. With no id it has its place, after its file's name in a folder.
    """

    def of_turn(conversation: Any, label: Any, turn: Any) -> Iterator[Post]:
        post = read_turn(turn)
        time = next((str(turn[name]) for name in turn if plain(name) in names_of("time")), None)
        kind = SYSTEM if post.author in MACHINERY else None
        yield post._replace(conversation=conversation, id=turn.get("id"), time=time, kind=kind, label=label)

    def of_record(place: int, record: Any) -> Iterator[Post]:
        named = {plain(name): value for name, value in record.items() if value is not None}
        ids = [named[name] for name in ("id", *sorted(names_of("bag", 2))) if name in named]
        by_place = f"{export.name}/{place}" if export.file.in_folder else place
        conversation = ids[0] if ids else by_place
        label = next((named[name] for name in sorted(names_of("label")) if name in named), None)
        return each(turns_of(record), partial(of_turn, conversation, label), conversation)

    for place, record in enumerate(export.records()):
        yield from each([record], partial(of_record, place), f"{export.name}/{place}")
