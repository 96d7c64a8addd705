"""Flat records to rows: a bag's id and label, with one or more of its messages."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ..errors import InputError, require_extra
from . import limits
from .columns import Columns, choose_columns, may_have_role, names_of, plain
from .formats import Record
from .options import ReadOptions
from .values import as_id, as_text, parse_label

logger = logging.getLogger(__name__)
# A column's role, and the list that it fills in the bag's record.
CARRIED = {"instance_id": "instance_ids", "author": "instance_authors", "time": "instance_times"}
BATCH = 1024  # records
PLAIN = ReadOptions()
FEWEST_WORDS = 3  # in another column, for it to look like a message
OFFSETS = ("instance_starts", "instance_ends")


class Row(NamedTuple):
    """One row of a file: a message, or a whole conversation."""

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
        self.options = options
        self.labels = labels
        self._said: set[str] = set()
        self._has_warned = False
        if not labels or options.labels_file or options.positive_ids or options.reports:
            self.options = replace(options, label_column="none")

    def rows(self, records: Iterable[Record], name: str, file_bag: str | None) -> Iterator[Row]:
        """Yield checked rows. `file_bag` is the id to use if the records are the messages of one bag."""
        is_list: dict[str, bool] = {}
        columns: Columns | None = None
        left = iter(records)
        while batch := list(islice(left, BATCH if columns and not columns.listed else 1)):
            if columns and self._are_plain_messages(batch, columns, is_list):
                yield from self._grouped_rows(batch, columns, file_bag)
                continue
            for where, record in batch:
                # Other keys change no role, and a file may bring a new one on every row.
                new = [key for key in record if key not in is_list and record[key] is not None]
                new = [key for key in new if columns is None or may_have_role(key, self.options)]
                if new or columns is None:
                    is_list = {key: isinstance(record[key], list) for key in new} | is_list
                    kinds = dict.fromkeys(record, False) | is_list
                    chosen = choose_columns(kinds, self.options, where, self.labels)
                    if columns is None:
                        self._check_shape(chosen, list(record), name, file_bag)
                    else:
                        _check_same_roles(chosen, columns, where)
                    columns = chosen
                    self._say(f"Columns of {name}: ", f"{columns}.")
                yield self._row(record, columns, where, file_bag)

    def _are_plain_messages(self, batch: list[Record], columns: Columns, known: Collection[str]) -> bool:
        """Say whether each record is one message with no label, so that the batch can be read by columns.

        A label or a split needs each record's own row, since its errors name that record.
        """
        options = self.options
        is_split = (
            options.split_sentences or options.split_after is not None or options.split_every is not None
        )
        if is_split or columns.listed or columns.label or columns.instance_label or columns.text == "texts":
            return False
        records = [record for _, record in batch]
        keys = set().union(*records)
        unread = [key for key in keys if key in OFFSETS or (key not in known and may_have_role(key, options))]
        if any(record.get(key) is not None for key in unread for record in records):
            return False
        carried = [column for role in CARRIED if (column := getattr(columns, role))]
        has_lists = any(isinstance(record.get(column), list) for column in carried for record in records)
        return not has_lists and all(isinstance(record.get(columns.text), str) for record in records)

    def _grouped_rows(self, batch: list[Record], columns: Columns, file_bag: str | None) -> Iterator[Row]:
        """Read plain messages by columns, and give one row for each bag among them."""
        lists: dict[str, list[Any]] = {
            "texts": [message_text(record[columns.text], where) for where, record in batch]
        }
        for role, key in CARRIED.items():
            if column := getattr(columns, role):
                lists[key] = [_carried(role, record.get(column), column, where) for where, record in batch]
        for text, (where, record) in zip(lists["texts"], batch, strict=True):
            if not (text.strip() or self._has_warned):
                self._warn_of_words_elsewhere(record, columns, [text], where)

        if self._is_whole(columns, file_bag):
            for place, (where, _) in enumerate(batch):
                message = {key: [values[place]] for key, values in lists.items()}
                yield Row(where, message.get("instance_ids", [None])[0], True, None, message)
            return
        places_by_bag = defaultdict(list)
        for place, (where, record) in enumerate(batch):
            places_by_bag[self._shared_id(record, columns, where, file_bag)].append(place)
        for bag_id, places in places_by_bag.items():
            messages = {key: [values[place] for place in places] for key, values in lists.items()}
            yield Row(batch[places[0]][0], bag_id, False, None, messages)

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
        if self.options.split_sentences or columns.listed:
            bag_id = as_id(record.get(columns.bag or ""), columns.bag or "", where)
            if self.options.split_sentences:
                return Row(where, bag_id, True, label, _sentences(lists))
            return Row(where, file_bag if columns.bag is None else bag_id, True, label, lists)
        if self._is_whole(columns, file_bag):
            return Row(where, lists.get("instance_ids", [None])[0], True, label, lists)
        return Row(where, self._shared_id(record, columns, where, file_bag), False, label, lists)

    def _is_whole(self, columns: Columns, file_bag: str | None) -> bool:
        """Say whether each message is a bag of its own."""
        if columns.bag or self.options.file_per_bag:
            return False
        return file_bag is None or bool(self.options.bag_column)

    def _shared_id(
        self, record: dict[str, Any], columns: Columns, where: str, file_bag: str | None
    ) -> str | None:
        """Give the id of the bag that a message shares with others."""
        if self.options.file_per_bag or columns.bag is None:
            return file_bag
        bag_id = as_id(record.get(columns.bag), columns.bag, where)
        if bag_id is None or not bag_id.strip():
            raise InputError(f"{where}: {columns.bag!r} is empty. Fill it in, or remove the row.")
        return bag_id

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
                lists[key] = [_carried(role, value, column, where) for value in values(column)]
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
            if any(not text.strip() and _has_words(value) for text, value in zip(texts, values, strict=True)):
                self._has_warned = True
                logger.warning(
                    "%s: %r is blank, while %r holds words, which are not scored. If they are the message, "
                    "name that with --text_column.",
                    *(where, columns.text, key),
                )
                return


def _check_same_roles(chosen: Columns, earlier: Columns, where: str) -> None:
    if chosen.text != earlier.text or (chosen.bag != earlier.bag and not chosen.listed):
        raise InputError(f"{where}: its keys differ from the rows above. Give all the same keys.")


def _carried(role: str, value: Any, column: str, where: str) -> str | None:
    return as_text(value) if role == "time" else as_id(value, column, where)


def _has_words(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_words, value))
    if not isinstance(value, str):
        return False
    words = [word for word in value.split() if any(map(str.isalpha, word))]
    return (
        len(words) >= FEWEST_WORDS
        or sum(character.isalpha() and not character.isascii() for character in value) > FEWEST_WORDS
    )


def message_text(value: Any, where: str) -> str:
    """Give a cell as a message's text, and refuse one that is no text or is far too long."""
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
