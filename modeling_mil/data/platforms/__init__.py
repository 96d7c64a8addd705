"""One module for each platform. A new file here is found by itself, and its name is an `--input_format`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from ..columns import names_of, plain
from ..formats.json_files import JsonFile
from ..input_file import PACKED, InputFile
from ..values import parse_time

# The kinds of post that are left out, as the run's count names them.
NOTICE, BOT, SYSTEM, DELETED, MEDIA = (
    "notices",
    "bots' messages",
    "system prompts and tool calls",
    "deleted messages",
    "media",
)


class Post(NamedTuple):
    conversation: Any
    text: Any
    author: Any = None
    id: Any = None
    time: str | None = None
    kind: str | None = None  # why it is left out
    label: Any = None  # the conversation's


def left_out(kind: str) -> Post:
    return Post(None, None, kind=kind)


class Export:
    """A file, as a platform's module sees it."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.json = file, JsonFile(file)
        self.where = file.name  # the place of the record that is being read

    @cached_property
    def is_text(self) -> bool:
        return self.file.format not in ("parquet", "xlsx")

    @cached_property
    def outline(self) -> Any:
        is_json = (
            self.is_text
            and self.file.format in ("json", "jsonl")
            and self.file.start.lstrip().lstrip("[ \t\r\n")[:1] in "{]"
        )
        return self.json.outline if is_json else None

    @property
    def top(self) -> dict[str, Any]:
        """A JSON object's keys, and nothing for any other file."""
        return self.outline if isinstance(self.outline, dict) else {}

    @property
    def first(self) -> dict[str, Any]:
        """The first of its `records`."""
        first = self.outline[0] if isinstance(self.outline, list) and self.outline else self.top
        return first if isinstance(first, dict) else {}

    @property
    def name(self) -> str:
        """The id of a conversation that has none: its file's name up to the first dot."""
        return str(
            self.file.relative.with_name(PACKED.sub("", self.file.relative.name).partition(".")[0] or "0")
        )

    def first_in(self, key: str) -> Any:
        """The first item of a list at the top of a JSON object."""
        items = self.top.get(key)
        return items[0] if isinstance(items, list) and items else None

    def items(self, path: str) -> Iterator[Any]:
        return self.followed(self.json.items(path))

    def followed(self, records: Iterator[tuple[str, Any]]) -> Iterator[Any]:
        for where, value in records:
            self.where = where
            yield value

    def records(self) -> Iterator[Any]:
        """Those of a list or of JSON Lines, or else the one object."""
        return self.items("item" if isinstance(self.outline, list) else "")

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self.file.lines(), 1):
            self.where = f"{self.file.name}, line {number}"
            yield line.rstrip("\r\n")

    def lies_beside(self, *names: str) -> bool:
        return any(self.file.relative.with_name(name) in self.file.neighbours for name in names)


class Platform(Protocol):
    TITLE: str

    def recognises(self, export: Export) -> bool: ...

    def read(self, export: Export) -> Iterator[Post]:
        """It may raise `KeyError` and the like for a record of another shape."""


def has(record: Any, *keys: str) -> bool:
    """A record that someone has labelled is a table of theirs, and no longer the platform's export."""
    if not (isinstance(record, dict) and all(key in record for key in keys)):
        return False
    return names_of("label").union(names_of("instance_label")).isdisjoint(map(plain, record))


def utc(value: Any) -> str | None:
    """Whole seconds in UTC, or with no zone where the file has none."""
    return None if value in (None, "") else iso(parse_time(value))


def iso(time: datetime) -> str:
    return (time.astimezone(UTC) if time.tzinfo else time).isoformat(timespec="seconds")


def unescaped(text: str) -> str:
    """Only these three. Any other entity is what someone typed."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
