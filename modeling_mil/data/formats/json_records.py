"""Where the records are in a JSON document of no known platform."""

from collections.abc import Iterator
from typing import Any

from ..columns import ALL_NAMES, names_of, plain
from ..options import ReadOptions
from .flattening import flatten, holds_objects
from .json_files import JsonFile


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
