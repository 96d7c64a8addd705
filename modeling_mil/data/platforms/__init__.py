"""One module for each platform. A new file here is found by itself, and its name is an `--input_format`."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from ...errors import InputError
from ..columns import names_of, plain
from ..formats.json_files import OUTLINE_ITEMS, JsonFile
from ..input_file import PACKED, InputFile
from ..values import parse_time

# The kinds of post that are left out, as the run's count names them.
NOTICE = "notices"
BOT = "bots' messages"
SYSTEM = "system prompts and tool calls"
DELETED = "deleted messages"
MEDIA = "media"
BLANK = "messages with no text"
# Where words may stand in an entry whose shape we don't know.
WORD_KEYS = {
    "text",
    "content",
    "body",
    "title",
    "caption",
    "question",
    "description",
    "message",
    "value",
    "simpleText",
}
WORD_KEYS |= {
    "m.text",
    "org.matrix.msc1767.text",
    "reason",
    "refusal",
    "transcript",
    "cooked",
    "selftext",
    "parts",
}
KIND_KEYS = ("type", "kind", "subtype", "message_type", "role")
SUFFIXES = re.compile(r"(\.(live_chat|info))?\.(jsonl?|ndjson|[ct]sv|tab|txt|log|xlsx)$", re.IGNORECASE)
WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError, OverflowError)


class Post(NamedTuple):
    """One entry of a platform's export."""

    conversation: Any
    text: Any
    author: Any = None
    id: Any = None
    time: str | None = None
    kind: str | None = None  # why it is left out
    label: Any = None  # the conversation's
    unknown: str | None = None  # the name of its kind, if we don't know that kind
    opens: bool = False  # it comes first in its conversation, though it may be in a later file

    def beside(self, name: str, text: Any) -> Iterator["Post"]:
        """Yield more words of the same entry, such as a title or a poll, as a message of their own."""
        if text and text != self.text:
            yield self._replace(text=text, id=None if self.id is None else f"{self.id}/{name}", unknown=None)


def left_out(kind: str) -> Post:
    """Give a post that only counts as left out, for this reason."""
    return Post(None, None, kind=kind)


def joined(parts: Iterable[Any]) -> str:
    """Put each distinct text on a line."""
    return "\n".join(dict.fromkeys(part for part in parts if isinstance(part, str) and part.strip()))


def words_in(value: Any) -> str:
    """Gather whatever stands under a key that usually holds words, at any depth."""

    def found(node: Any, holds_words: bool) -> Iterator[Any]:
        if isinstance(node, dict):
            for key in sorted(node, key=lambda name: (name not in ("title", "question"), name)):
                yield from found(node[key], key in WORD_KEYS)
        elif isinstance(node, list):
            for inner in node:
                yield from found(inner, holds_words)
        elif holds_words:
            yield node

    return joined(found(value, True))


def each(entries: Iterable[Any], read: Callable[[Any], Iterable[Post]], conversation: Any) -> Iterator[Post]:
    """Yield the posts that `read` makes of each entry.

    An entry that `read` can't take stops nothing. Its words are scored, in the conversation before it.
    """
    for entry in entries:
        try:
            posts = list(read(entry))
        except InputError:
            raise
        except WRONG_SHAPE:
            names = (entry.get(key) for key in KIND_KEYS) if isinstance(entry, dict) else ()
            kind = next((name for name in names if isinstance(name, str)), "no kind")
            posts = [Post(conversation, words_in(entry), unknown=kind)]
        for post in posts:
            conversation = conversation if post.conversation is None else post.conversation
            yield post


class Export:
    """A file, as a platform's module sees it."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.json = JsonFile(file)
        self.where = file.name  # the place of the record that is being read

    @cached_property
    def is_text(self) -> bool:
        """Whether the file is text, and not Parquet or a workbook."""
        return self.file.format not in ("parquet", "xlsx")

    @cached_property
    def outline(self) -> Any:
        """The start of its JSON, or None if it is not JSON."""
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
        """The id of a conversation that has none: its file's name, less the suffixes of its format."""
        relative = self.file.relative
        return str(relative.with_name(SUFFIXES.sub("", PACKED.sub("", relative.name)) or "0"))

    def holds(self, *keys: str, under: str | None = None) -> bool:
        """Say whether one of its first records has these keys. `under` names a list to look in."""
        if under:
            records = self.top.get(under)
        else:
            records = self.outline if isinstance(self.outline, list) else [self.top]
        return isinstance(records, list) and any(has(record, *keys) for record in records[:OUTLINE_ITEMS])

    def items(self, path: str) -> Iterator[Any]:
        """Yield the JSON values at a dotted path."""
        return self.followed(self.json.items(path))

    def followed(self, records: Iterator[tuple[str, Any]]) -> Iterator[Any]:
        """Yield records' values, and keep `where` at the one that is being read."""
        for where, value in records:
            self.where = where
            yield value

    def records(self) -> Iterator[Any]:
        """Yield the records of a list or of JSON Lines, or else the one object."""
        return self.items("item" if isinstance(self.outline, list) else "")

    def lines(self) -> Iterator[str]:
        """Yield the file's lines without their endings."""
        for number, line in enumerate(self.file.lines(), 1):
            self.where = f"{self.file.name}, line {number}"
            yield line.rstrip("\r\n")

    def first_lines(self) -> list[str]:
        """Give the first three lines that are not blank."""
        return [line for line in self.file.start.splitlines() if line.strip()][:3] if self.is_text else []

    def lies_beside(self, *names: str) -> bool:
        """Say whether a file of one of these names is in the same folder."""
        return any(self.file.relative.with_name(name) in self.file.neighbours for name in names)


class Platform(Protocol):
    """What the module of each platform has."""

    TITLE: str

    def recognises(self, export: Export) -> bool:
        """Say whether the file is of this platform."""

    def read(self, export: Export) -> Iterator[Post]:
        """Yield a post for each entry of the file.

        An entry is left out only when it is known to hold nobody's words.
        """


def has(record: Any, *keys: str) -> bool:
    """Say whether a record has all of these keys, and no label.

    A record that someone has labelled is a table of theirs, and no longer the platform's export.
    """
    if not (isinstance(record, dict) and all(key in record for key in keys)):
        return False
    return names_of("label").union(names_of("instance_label")).isdisjoint(map(plain, record))


def utc(value: Any) -> str | None:
    """Write a time in whole seconds: in UTC, or with no zone where the file has none."""
    return None if value in (None, "") else iso(parse_time(value))


def iso(time: datetime) -> str:
    """Write a time in ISO 8601, in whole seconds."""
    return (time.astimezone(UTC) if time.tzinfo else time).isoformat(timespec="seconds")


def html_text(html: str, without: str) -> str:
    """Give the words that some HTML shows, less those in the tag `without`."""
    from bs4 import BeautifulSoup  # slow to import

    page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for tag in page.find_all(without):
        tag.decompose()
    for tag in page.find_all(["p", "br", "li", "div", "blockquote", "pre", "tr"]):
        tag.insert_after("\n")
    return page.get_text().strip()


def unescaped(text: str) -> str:
    """Undo HTML's escapes of `<`, `>` and `&`. Any other entity is what someone typed."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
