"""Label words, and labels that come from a second file."""

import logging
from dataclasses import replace
from typing import Any

from ..errors import InputError
from .columns import Chooser, header_merit
from .files import input_files
from .options import ReadOptions
from .records import file_records
from .tables import table_cells

logger = logging.getLogger(__name__)
WORDS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "off"), 1) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n", "not"), 0
)
MOST_UNMATCHED = 0.2


def parse_label(value: Any, positive_label: str | None, where: str) -> int | None:
    """1, 0, or None for a gap."""
    word = "" if value is None else str(value).strip().casefold()
    if not word:
        return None
    if positive_label is not None:
        return int(word == positive_label.strip().casefold())
    if word not in WORDS:
        raise InputError(
            f"{where}: unknown label {value!r}. Use 1/0, true/false, yes/no or OFF/NOT, or name the "
            "offensive one with --positive_label."
        )
    return WORDS[word]


def read_ids(path: str) -> list[str]:
    """A bare list, which may have a header."""
    ids: list[str] = []
    for file in input_files(path, ReadOptions()):
        for where, cells in table_cells(file):
            filled = [cell.strip() for cell in cells if cell.strip()]
            if len(filled) > 1:
                raise InputError(f"{where}: several cells. List one id a line.")
            ids += filled
    if header_merit(ids[:1], ReadOptions()):
        del ids[0]
    if not ids:
        raise InputError(f"{path} lists no ids. List one a line.")
    return ids


class OutsideLabels:
    """Labels by bag id, from `--labels_file` or `--positive_ids`."""

    def __init__(self, options: ReadOptions) -> None:
        if options.labels_file and options.positive_ids:
            raise InputError("Give either --labels_file or --positive_ids, not both.")
        self.name = options.labels_file or options.positive_ids or ""
        self.options = options
        self.labels: dict[str, int | None] = (
            self._read_table() if options.labels_file else dict.fromkeys(read_ids(self.name), 1)
        )
        self.unlisted = None if options.labels_file else 0

    @classmethod
    def of(cls, options: ReadOptions) -> "OutsideLabels | None":
        return cls(options) if options.labels_file or options.positive_ids else None

    def label(self, bag_id: str) -> int | None:
        return self.labels.get(bag_id.strip(), self.unlisted)

    def check_matches(self, bag_ids: list[str]) -> None:
        known = {bag_id.strip() for bag_id in bag_ids}
        unmatched = [listed for listed in self.labels if listed not in known]
        report = f"{len(self.labels) - len(unmatched)} of the {len(self.labels)} ids in {self.name} matched"
        if len(unmatched) > MOST_UNMATCHED * len(self.labels) and not self.options.allow_unmatched_ids:
            raise InputError(
                f"Only {report} a conversation. It lists ids like {unmatched[:3]}, and the conversations "
                f"have ids like {bag_ids[:3]}. Check --bag_column, or pass --allow_unmatched_ids."
            )
        logger.info(f"{report} a conversation." + (f" Not found: {unmatched[:3]}." if unmatched else ""))

    def _read_table(self) -> dict[str, int | None]:
        labels: dict[str, int | None] = {}
        options = replace(self.options, input_format=None, encoding=None, sheet=None)
        for file in input_files(self.name, options):
            columns = None
            for where, record in file_records(file):
                columns = columns or self._columns(list(record), where)
                bag_id, value = (record.get(column) for column in columns)
                label = parse_label(value, options.positive_label, where)
                if label is not None and labels.setdefault(str(bag_id).strip(), label) != label:
                    raise InputError(f"{where}: {bag_id!r} had another label above. Keep one of them.")
        return labels

    def _columns(self, names: list[str], where: str) -> tuple[str, str]:
        bag_column = self.options.bag_column if self.options.bag_column in names else None
        chooser = Chooser(names, ReadOptions(bag_column, label_column=self.options.label_column), where)
        bag, label = chooser.choose("bag", names, last=["id"]), chooser.choose("label", names)
        if bag is None or label is None:
            raise InputError(f"{where}: call the columns `id` and `label`. They are {names}.")
        return bag, label
