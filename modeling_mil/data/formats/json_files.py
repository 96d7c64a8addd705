"""JSON and JSON Lines, and where the records are in a document of no known platform.

A large document is streamed. A small one is read whole, exactly as typed.
"""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import IO, Any

import ijson

from ...errors import InputError
from .. import limits
from ..columns import ALL_NAMES, names_of, plain
from ..input_file import InputFile
from ..options import ReadOptions
from .flattening import flatten, holds_objects

# Numbers stay as they were typed, since `1e3` and `1.10` may be ids. NaN is a gap.
DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda word: None if word == "NaN" else word
)
LARGE = 16_000_000  # characters
OUTLINE_ITEMS = 20
OUTLINE_EVENTS = 300_000
NOT_SPACE = re.compile(r"\S")
ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")


class JsonFile:
    """JSON Lines are taken as a list of their records."""

    def __init__(self, file: InputFile) -> None:
        self.file = file

    @cached_property
    def is_lines(self) -> bool:
        """Either suffix is found on either kind of file."""
        first, *rest = re.split(r"[\r\n]+", self._head.lstrip(), maxsplit=1)
        if self.file.format == "jsonl" and first.startswith("{") and first.strip() != "{":
            return True
        try:
            DECODER.decode(first)
        except (ValueError, RecursionError):
            return not first
        return bool(rest and rest[0].strip())

    @property
    def is_whole(self) -> bool:
        """Whether the file is one document that is small enough to read at once."""
        return not self.is_lines and len(self._head) < LARGE

    @cached_property
    def outline(self) -> Any:
        """The document. Of a large one, only its first keys and the first items of each list."""
        if self.is_lines:
            return [record for _, record in islice(self.items("item"), OUTLINE_ITEMS)]
        if self.is_whole:
            return self._parse("".join(self.file.lines()), 1)
        builder = ijson.ObjectBuilder()
        seen = [0]
        depth = 0
        skipped_from = None
        for event, value in islice(self._streamed(ijson.basic_parse), OUTLINE_EVENTS):
            if event in ("end_map", "end_array"):
                depth -= 1
                seen.pop()
                skipped_from = None if skipped_from is not None and depth < skipped_from else skipped_from
            elif event != "map_key" and seen[-1] >= 0:
                seen[-1] += 1
                skipped_from = depth if skipped_from is None and seen[-1] > OUTLINE_ITEMS else skipped_from
            if event in ("start_map", "start_array"):
                seen.append(0 if event == "start_array" else -1)
                if (depth := depth + 1) > limits.JSON_DEPTH:
                    raise InputError(
                        f"{self.file.name} is nested over {limits.JSON_DEPTH} levels deep. Flatten it."
                    )
            if skipped_from is None:
                builder.event(event, value)
        return builder.value

    def items(self, path: str) -> Iterator[tuple[str, Any]]:
        """Yield the values at a dotted path, in which `item` stands for each item of a list.

        Each comes with its place.
        """
        if self.is_lines:
            steps = path.split(".")[1:]
            for number, line in enumerate(self.file.lines(), 1):
                for value in _at(self._parse(line, number), steps) if line.strip() else ():
                    yield f"{self.file.name}, line {number}", value
            return
        if self.is_whole:
            values = _at(self.outline, path.split(".") if path else [])
        else:
            values = self._streamed(ijson.items, path)
        for number, value in enumerate(values, 1):
            yield f"{self.file.name}, record {number}", value

    def value(self, path: str) -> Any:
        """Give the first value at a dotted path, or None."""
        return next((value for _, value in self.items(path)), None)

    @cached_property
    def _head(self) -> str:
        with self.file.text() as file:
            return file.read(LARGE + 1).removeprefix("\ufeff")

    def _streamed(self, parse: Any, *path: str) -> Iterator[Any]:
        with self.file.text() as text:
            try:
                yield from parse(_Utf8(text, self.file), *path)
            except ijson.JSONError as error:
                reason = str(error).partition("\n")[0]
                raise InputError(f"{self.file.name}: not valid JSON ({reason}). Export it again.") from error

    def _parse(self, text: str, first_line: int) -> Any:
        try:
            return _decoded(text.rstrip())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{self.file.name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}, "
                f"column {error.colno}). Mend the line, or remove it."
            ) from error
        except RecursionError as error:
            raise InputError(
                f"{self.file.name}, line {first_line}: nested over {limits.JSON_DEPTH} levels "
                "deep. Flatten it."
            ) from error


def _decoded(text: str) -> Any:
    """Lists that stand one after another, as an API's pages do, are one list."""
    value, end = DECODER.raw_decode(text, _after_spaces(text, 0))
    while end < len(text):
        if not (isinstance(value, list) and text[end := _after_spaces(text, end)] == "["):
            raise json.JSONDecodeError("Extra data", text, end)
        page, end = DECODER.raw_decode(text, end)
        value += page
    return value


def _after_spaces(text: str, start: int) -> int:
    found = NOT_SPACE.search(text, start)
    return found.start() if found else start


class _Utf8:
    """A text as ijson wants it.

    Its parser can't take half an emoji, which becomes the replacement character.
    """

    def __init__(self, text: IO[str], file: InputFile) -> None:
        self.text = text
        self.file = file
        self.done = 0

    def read(self, size: int) -> bytes:
        block = self.text.read(size)
        while "\\" in block[-11:] and (more := self.text.read(12)):  # so that no escape is cut in two
            block += more
        block = block if self.done else block.removeprefix("\ufeff")
        self.done += len(block)
        if self.done > limits.most_unpacked(self.file.size):
            raise self.file.too_large()
        if "\\ud" in block or "\\uD" in block:
            block = ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], block)
        return (
            block if block.isascii() else self.file.checked(block, f"near character {self.done:,}")
        ).encode()


def _at(value: Any, steps: list[str]) -> Iterator[Any]:
    if not steps:
        yield value
    elif steps[0] == "item" and isinstance(value, list):
        for item in value:
            yield from _at(item, steps[1:])
    elif isinstance(value, dict) and steps[0] in value:
        yield from _at(value[steps[0]], steps[1:])


def json_records(document: JsonFile) -> Iterator[tuple[str, Any]]:
    """Yield a document's records, each with its place."""
    outline = document.outline
    options = document.file.options
    if isinstance(outline, list) and (
        document.is_lines or not any(isinstance(item, str) for item in outline)
    ):
        yield from document.items("item")
        return
    # {"data": [...]} wraps the rows, unless they are plainly the messages of this one bag.
    lists = (
        [key for key, value in outline.items() if holds_objects(value)] if isinstance(outline, dict) else []
    )
    if len(lists) == 1 and _are_rows(outline[lists[0]], options):
        yield from document.items(f"{lists[0]}.item")
    elif isinstance(outline, dict) and _is_keyed_by_id(outline, options):
        for key, value in document.value("").items():
            named = "messages" if holds_objects(value) else "texts"
            yield (
                f"{document.file.name}, {key!r}",
                {"id": key} | (value if isinstance(value, dict) else {named: value}),
            )
    else:
        yield from document.items("")


def _are_rows(items: list[Any], options: ReadOptions) -> bool:
    if "." in (asked := options.text_column or ""):
        return asked in flatten(items[0], "the first record")
    names = {*names_of("bag", 2), plain(options.bag_column or "")}
    return any(plain(key) in names or isinstance(value, list) for key, value in items[0].items())


def _is_keyed_by_id(document: dict[str, Any], options: ReadOptions) -> bool:
    def is_conversation(value: Any) -> bool:
        texts = {*names_of("text"), plain(options.text_column or "")}
        return isinstance(value, list) or (
            isinstance(value, dict) and not texts.isdisjoint(map(plain, value))
        )

    is_named = options.text_column in document or "." in (options.text_column or "")
    return (
        len(document) > 1
        and not is_named
        and ALL_NAMES.isdisjoint(map(plain, document))
        and all(map(is_conversation, document.values()))
    )
