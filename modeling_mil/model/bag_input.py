"""Checking the messages and the bags that a caller gives."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .errors import ModelError

BagInput = Sequence[str | Mapping[str, Any]] | Mapping[str, Any]
# A bag's lists that reach the prediction, and the key that each instance gets.
INSTANCE_KEYS = {
    "instance_ids": "id",
    "instance_authors": "author",
    "instance_times": "time",
    "instance_starts": "start",
    "instance_ends": "end",
}
MISSING = ("None", "nan", "<NA>")  # as Python, numpy and pandas print a gap


class MadeUpId(str):
    """The place of a bag that came with no id. No pattern of a policy matches it."""


def text_of(message: Any) -> str:
    """Give the words of a string, or of a chat's message with its `content`. A missing text is blank."""
    if isinstance(message, str):
        return message
    if isinstance(message, Mapping):
        content = message.get("content", message.get("text", message))
        if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
            return "\n".join(part["text"] for part in content if isinstance(part.get("text"), str))
        if isinstance(content, Mapping | list) and "tool_calls" not in message:
            raise _not_a_column(message)
        return "" if content is message else text_of(content)
    if str(message) in MISSING:
        return ""
    raise ModelError(f"A text is a string, and not {type(message).__name__}: {message!r:.60}.")


def column_of(texts: Iterable[Any]) -> list[str]:
    """Give the texts of a list or of a column, such as one of pandas, Polars or Arrow."""
    if _is_table(texts):
        raise _not_a_column(texts)
    listed = texts.to_pylist() if hasattr(texts, "to_pylist") else texts
    return [text if type(text) is str else text_of(text) for text in listed]


def check_bags(bags: Any) -> None:
    """Refuse what would be read by its characters, its keys or its columns' names."""
    if isinstance(bags, str | Mapping):
        raise ModelError("Give a list of bags, even for one: predict([['first text', 'second text']]).")
    if hasattr(bags, "columns"):
        raise ModelError(
            "A frame is not a list of bags. Score its column with score_batch(frame['text']), or group it "
            "into conversations: predict(frame.groupby('thread')['text'].agg(list))."
        )


def texts_of(bag: BagInput, number: int) -> list[str]:
    """Give a bag's texts. `number` names the bag in an error."""
    texts = _messages_of(bag)
    if type(texts) is list and texts and all(type(text) is str for text in texts):  # as nearly all are
        return texts
    if texts is None or isinstance(texts, str) or _is_table(texts) or not hasattr(texts, "__len__"):
        raise ModelError(
            f"Bag {number} is not a list of texts. Give a list of bags: "
            "[['first text', 'second text']] or [{'texts': ['first text', 'second text']}]."
        )
    if len(texts) == 0:
        raise ModelError(f"Bag {number} is empty. Give it at least one text, or leave it out.")
    try:
        return column_of(texts)
    except ModelError as error:
        raise ModelError(f"Bag {number} holds something that is not a string. {error}") from None


def as_record(bag: BagInput, place: int) -> dict[str, Any]:
    """Give a bag as a checked record. One with no id gets its place, and a chat's roles become authors."""
    record = dict(bag) if isinstance(bag, Mapping) else {}
    record["texts"] = texts_of(bag, place + 1)
    if record.get("id") is None:
        record["id"] = MadeUpId(place)
    messages = _messages_of(bag)
    if record.get("instance_authors") is None and isinstance(next(iter(messages)), Mapping):
        record["instance_authors"] = [
            message.get("role") if isinstance(message, Mapping) else None for message in messages
        ]
    for key in INSTANCE_KEYS:
        if record.get(key) is not None and len(record[key]) != len(record["texts"]):
            raise ModelError(f"Bag {place + 1} needs one entry in {key} for each of its texts.")
    if not isinstance(record.get("context"), int):  # a dataset may have such a column of its own
        record["context"] = 0
    if not 0 <= record["context"] < len(record["texts"]):
        raise ModelError(
            f"In bag {place + 1}, `context` counts the first texts, and must leave one to score."
        )
    return record


def encodable(text: str) -> str:
    """Replace what has no UTF-8 in a text.

    Half an emoji, as platforms leave when they shorten a message, would crash the tokenizer.
    """
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")


def _messages_of(bag: BagInput) -> Any:
    return bag.get("texts", bag.get("messages")) if isinstance(bag, Mapping) else bag


def _is_table(given: Any) -> bool:
    return isinstance(given, Mapping) or hasattr(given, "columns") or hasattr(given, "column_names")


def _not_a_column(table: Any) -> ModelError:
    names = [*map(str, getattr(table, "column_names", None) or getattr(table, "columns", table))]
    column = "text" if "text" in names or not names else names[0]
    return ModelError(
        f"This has the columns or keys {', '.join(names[:8])}, and is neither a text nor a message with "
        f"`content`. Give the texts alone, as in score_batch(data[{column!r}]), or "
        f"dataset.map(scorer.score_batch, input_columns={column!r}, batched=True)."
    )
