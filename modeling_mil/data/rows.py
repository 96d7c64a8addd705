"""Flat records to rows: a bag's id and label, with one or more of its messages."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..errors import InputError, require_extra
from . import limits
from .columns import Columns, choose_columns, may_have_role, names_of, plain
from .formats import Record
from .labels import parse_label
from .options import ReadOptions
from .values import as_id, as_text

logger = logging.getLogger(__name__)
# A column's role, and the list that it fills in the bag's record.
CARRIED = {"instance_id": "instance_ids", "author": "instance_authors", "time": "instance_times"}
PLAIN = ReadOptions()
FEWEST_WORDS = 3  # in another column, for it to look like a message
OFFSETS = ("instance_starts", "instance_ends")


class Row(NamedTuple):
    where: str
    bag_id: str | None
    whole: bool  # it is all of its bag
    label: int | None
    lists: dict[str, list[Any]]  # `texts`, and what goes with each text
    has_quote: bool = False  # that is dropped if its words stand in an earlier message
    opens: bool = False  # it goes before its bag's other rows


class RowReader:
    """Chooses columns from the records' keys, and again when a record brings a new key."""

    def __init__(self, options: ReadOptions, labels: bool) -> None:
        self.options, self.labels = options, labels
        self._said: set[str] = set()
        self._has_warned = False
        if not labels or options.labels_file or options.positive_ids or options.reports:
            self.options = replace(options, label_column="none")

    def rows(self, records: Iterable[Record], name: str, file_bag: str | None) -> Iterator[Row]:
        """`file_bag` is the id to use if these records turn out to be the messages of one bag."""
        is_list: dict[str, bool] = {}
        columns: Columns | None = None
        for where, record in records:
            # Other keys change no role, and a file may bring a new one on every row.
            new = [key for key in record.keys() - is_list.keys() if record[key] is not None]
            if new := [key for key in new if columns is None or may_have_role(key, self.options)]:
                is_list = {
                    key: isinstance(record[key], list) for key in filter(set(new).__contains__, record)
                } | is_list
            if new or columns is None:
                kinds = dict.fromkeys(record, False) | is_list
                chosen = choose_columns(kinds, self.options, where, self.labels)
                if columns is None:
                    self._check_shape(chosen, list(record), name, file_bag)
                elif chosen.text != columns.text or (chosen.bag != columns.bag and not chosen.listed):
                    raise InputError(f"{where}: its keys differ from the rows above. Give all the same keys.")
                columns = chosen
                self._say(f"Columns of {name}: ", f"{columns}.")
            yield self._row(record, columns, where, file_bag)

    def _say(self, prefix: str, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logger.info(prefix + message)

    def _check_shape(self, columns: Columns, names: list[str], name: str, file_bag: str | None) -> None:
        options = self.options
        if columns.listed and options.split_sentences:
            raise InputError(f"{name} holds lists of texts already. Leave out --split_sentences.")
        if columns.bag or columns.listed or options.split_sentences or options.bag_column:
            return
        if file_bag is not None:
            self._say("", "With no conversation id, each file is one conversation.")
        elif unused := [key for key in columns.unused(names) if key.lower() != "label"]:
            raise InputError(
                f"{name}: which of {unused} is the conversation's id? Name it with --bag_column. Or pass "
                "--bag_column none for single messages, or --split_sentences for documents."
            )
        else:
            self._say("", "With no conversation id, each row is a conversation of its own.")

    def _row(self, record: dict[str, Any], columns: Columns, where: str, file_bag: str | None) -> Row:
        lists = self._lists(record, columns, where)
        label = parse_label(record.get(columns.label or ""), self.options, where)
        bag_id = as_id(record.get(columns.bag or ""), columns.bag or "", where)
        if self.options.split_sentences:
            return Row(where, bag_id, True, label, _sentences(lists))
        if columns.listed:
            return Row(where, file_bag if columns.bag is None else bag_id, True, label, lists)
        if self.options.file_per_bag or not (columns.bag or self.options.bag_column or file_bag is None):
            return Row(where, file_bag, False, label, lists)
        if columns.bag is None:
            return Row(where, lists.get("instance_ids", [None])[0], True, label, lists)
        if bag_id is None or not bag_id.strip():
            raise InputError(f"{where}: {columns.bag!r} is empty. Fill it in, or remove the row.")
        return Row(where, bag_id, False, label, lists)

    def _lists(self, record: dict[str, Any], columns: Columns, where: str) -> dict[str, list[Any]]:
        if columns.text not in record:
            raise InputError(f"{where}: {columns.text!r} is missing or empty. Give it a text, or remove it.")
        texts = record[columns.text] if columns.listed else [record[columns.text]]
        if not isinstance(texts, list) or (columns.text == "texts" and not columns.listed):
            raise InputError(f'{where}: {columns.text!r} must be a list, like ["first text", "second text"].')
        if not texts:
            raise InputError(f"{where}: the bag is empty. Give it at least one text, or remove it.")

        if None in texts:
            _check_gaps(record, columns.text, texts, where)

        def values(column: str) -> list[Any]:
            value = record.get(column)
            if not isinstance(value, list):
                return [value] * len(texts)
            if len(value) != len(texts):
                raise InputError(
                    f"{where}: {len(texts)} texts but {len(value)} in {column!r}. Give one each."
                )
            return value

        lists: dict[str, list[Any]] = {"texts": [message_text(text, where) for text in texts]}
        if not self._has_warned and not all(map(str.strip, lists["texts"])):
            self._warn_of_words_elsewhere(record, columns, lists["texts"], where)
        if columns.instance_label:
            # Our own `instance_labels` are always 0 and 1.
            options = PLAIN if columns.instance_label == "instance_labels" else self.options
            labels = values(columns.instance_label)
            lists["instance_labels"] = [
                parse_label(label, options, where, of_message=True) for label in labels
            ]
        for role, key in CARRIED.items():
            if column := getattr(columns, role):
                lists[key] = [
                    as_id(value, column, where) if role != "time" else as_text(value)
                    for value in values(column)
                ]
        return lists | {
            key: [_offset(value, key, where) for value in values(key)] for key in OFFSETS if record.get(key)
        }

    def _warn_of_words_elsewhere(
        self, record: dict[str, Any], columns: Columns, texts: list[str], where: str
    ) -> None:
        for key in columns.unused(record):
            values = record[key] if columns.listed else [record[key]]
            if not (isinstance(values, list) and len(values) == len(texts)):
                continue
            if any(not text.strip() and _has_words(own) for text, own in zip(texts, values, strict=True)):
                self._has_warned = True
                logger.warning(
                    "%s: %r is blank, while %r holds words, which are not scored. If they are the "
                    "message, name "
                    "that with --text_column.",
                    *(where, columns.text, key),
                )
                return


def _has_words(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_words, value))
    if not isinstance(value, str):
        return False
    words = [word for word in value.split() if any(map(str.isalpha, word))]
    return (
        len(words) >= FEWEST_WORDS or sum(own.isalpha() and not own.isascii() for own in value) > FEWEST_WORDS
    )


def message_text(value: Any, where: str) -> str:
    if isinstance(value, list | dict):
        raise InputError(f"{where}: a message is a {type(value).__name__}, not a text. Set --text_column.")
    text = as_text(value) or ""
    if len(text) > limits.MESSAGE_CHARACTERS:
        raise InputError(f"{where}: a text of over {limits.MESSAGE_CHARACTERS:,} characters. Split it up.")
    return text


def _offset(value: Any, column: str, where: str) -> int:
    if not (text := as_text(value) or "").isdecimal():
        raise InputError(
            f"{where}: {column!r} holds {value!r}. Give a whole number for each text, or leave "
            "the column out."
        )
    return int(text)


def _check_gaps(record: dict[str, Any], column: str, texts: list[Any], where: str) -> None:
    """A message with no text in the usual place must have none in another, or its words would go unscored."""
    parent = column.rpartition(".")[0]
    for key, values in record.items():
        is_sibling = key.rpartition(".")[0] == parent and plain(key.rpartition(".")[2]) in names_of("text", 2)
        if key != column and (is_sibling or key.startswith(f"{column}.")):
            others = (
                values if isinstance(values, list) and len(values) == len(texts) else [values] * len(texts)
            )
            if any(text is None and other for text, other in zip(texts, others, strict=True)):
                raise InputError(
                    f"{where}: a message has its words in {key!r}, and not in {column!r}. Give "
                    "all the same shape."
                )


def _sentences(document: dict[str, list[Any]]) -> dict[str, list[Any]]:
    punkt = require_extra("nltk.tokenize.punkt", "sentences")
    # Punkt's trained models are a download. Untrained, it only has to be told the abbreviations.
    parameters = punkt.PunktParameters()
    parameters.abbrev_types = {"mr", "mrs", "ms", "dr", "prof", "st", "vs", "e.g", "i.e", "u.s", "a.m", "p.m"}
    text = document["texts"][0]
    spans = list(punkt.PunktSentenceTokenizer(parameters).span_tokenize(text)) or [(0, len(text))]
    starts, ends = map(list, zip(*spans, strict=True))
    shared = {
        key: document[key] * len(spans) for key in ("instance_authors", "instance_times") if key in document
    }
    return {"texts": [text[a:b] for a, b in spans], "instance_starts": starts, "instance_ends": ends} | shared
