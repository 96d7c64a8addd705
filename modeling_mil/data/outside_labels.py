"""Labels that come from a second file: `--labels_file`, `--positive_ids` or `--reports`."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ..errors import InputError
from ..records import Bag
from .columns import Chooser, header_merit, names_of, plain
from .files import input_files
from .formats import file_records
from .formats.tables import table_cells
from .options import ReadOptions
from .values import as_id, as_text, parse_label

logger = logging.getLogger(__name__)
MOST_UNMATCHED = 0.2
REASON_COLUMN = re.compile("reason|category$|^(report)?type$")


def read_ids(path: str) -> list[str]:
    """Read a bare list. Its first line may be a header, which only matching can tell."""
    ids: list[str] = []
    for file in input_files(path, ReadOptions()):
        with file.readable():
            for where, cells in table_cells(file):
                filled = [cell for cell in cells if cell.strip()]
                if len(filled) > 1:
                    raise InputError(f"{where}: several cells. List one id a line.")
                ids.append(str(as_id(filled[0], "the id", where)).strip())
    if not ids:
        raise InputError(f"{path} lists no ids. List one a line.")
    return ids


def _read_reports(path: str, bag_column: str | None) -> dict[str, list[str]]:
    """Give each id's reasons, one for each of its reports."""
    # A bare `id` may number the reports themselves, so any column that names what was reported comes first.
    id_names = [
        plain(bag_column or ""),
        *sorted(names_of("bag", 2)),
        *sorted(names_of("instance_id", 2)),
        "id",
    ]
    reports = defaultdict(list)
    for file in input_files(path, ReadOptions()):
        for where, record in file_records(file):
            cells = {plain(name): value for name, value in record.items() if plain(name)}
            ids = ((as_id(cells.get(name), name, where) or "").strip() for name in id_names if name in cells)
            if not (listed := next(ids, "")):
                raise InputError(
                    f"{where}: a report with no id. Give the columns `id` and `reason`, and fill in each id."
                )
            reasons = sorted(
                filter(REASON_COLUMN.search, cells), key=lambda name: ("reason" not in name, len(name))
            )
            reports[listed].append(as_text(cells[reasons[0]]) or "" if reasons else "")
    if not reports:
        raise InputError(
            f"{path} lists no reports. Give it the columns `id` and `reason`, and a row for each."
        )
    if not any(map(any, reports.values())):
        logger.info("%s gives no reasons. They are read from a column called `reason`.", path)
    return reports


class OutsideLabels:
    """The labels of --labels_file, --positive_ids or --reports, which are matched to bags by id."""

    def __init__(self, options: ReadOptions) -> None:
        named = [name for name in (options.labels_file, options.positive_ids, options.reports) if name]
        if len(named) > 1:
            raise InputError("Give only one of --labels_file, --positive_ids and --reports.")
        self.name = named[0]
        self.options = options
        self.reported = _read_reports(self.name, options.bag_column) if options.reports else {}
        if options.labels_file:
            self.listed = self._read_table()
        else:
            self.listed = dict.fromkeys(self.reported or read_ids(self.name), 1)
        # By the conversations' own ids.
        self.labels: dict[str, int] = {}
        self.reasons: dict[str, list[str]] = defaultdict(list)

    @classmethod
    def of(cls, options: ReadOptions) -> "OutsideLabels | None":
        """Read the file of labels that the options name, if they name one."""
        return cls(options) if options.labels_file or options.positive_ids or options.reports else None

    def label(self, bag_id: str) -> int | None:
        """Give a conversation's label. One that is not listed is clear, or unknown under --labels_file."""
        return self.labels.get(bag_id, None if self.options.labels_file else 0)

    def match(self, bags: Iterable[Bag]) -> None:
        """Find the conversation that each listed id is about.

        An id names a conversation. Failing that, a reported one may name a message in it.
        """
        spellings = {_whole(listed): listed for listed in self.listed}
        conversations: dict[str, list[str]] = defaultdict(list)
        holders: dict[str, set[str]] = defaultdict(set)
        examples: list[str] = []
        for bag in bags:
            spelt = bag["id"].strip()
            if listed := spelt if spelt in self.listed else spellings.get(_whole(spelt)):
                conversations[listed].append(bag["id"])
            for message in [] if self.options.labels_file else bag.get("instance_ids", []):
                if message and (listed := spellings.get(message)):
                    holders[listed].add(bag["id"])
            if len(examples) < 3:
                examples.append(bag["id"])
        for listed, found in conversations.items():
            self._label([bag_id for bag_id in found if bag_id.strip() == listed] or found, listed)
        messages = {listed: found for listed, found in holders.items() if listed not in conversations}
        if shared := [listed for listed, found in messages.items() if len(found) > 1]:
            raise InputError(
                f"{self.name}: {shared[0]!r} is a message's id in several conversations. List "
                "conversations' ids."
            )
        for listed, holder in messages.items():
            self._label(holder, listed)
        if either := [
            listed for listed, found in conversations.items() if holders.get(listed, set()) - set(found)
        ]:
            logger.warning(
                "%d ids in %s, such as %r, could be a conversation's or a message's. They are "
                "taken as conversations'.",
                *(len(either), self.name, either[0]),
            )
        self._report(
            [listed for listed in self.listed if listed not in conversations and listed not in messages],
            len(messages),
            examples,
        )

    def _label(self, bag_ids: Iterable[str], listed: str) -> None:
        for bag_id in dict.fromkeys(bag_ids):
            self.labels[bag_id] = self.listed[listed]
            self.reasons[bag_id] += self.reported.get(listed, [])

    def _report(self, unmatched: list[str], messages: int, examples: list[str]) -> None:
        has_header = unmatched[:1] == list(self.listed)[:1] and bool(
            header_merit(unmatched[:1], ReadOptions())
        )
        unmatched = unmatched[has_header:]
        count = len(self.listed) - has_header
        if not count:
            raise InputError(f"{self.name} lists no ids. List one a line.")
        report = f"{count - len(unmatched)} of the {count} ids in {self.name} matched"
        if len(unmatched) > MOST_UNMATCHED * count and not self.options.allow_unmatched_ids:
            raise InputError(
                f"Only {report} a conversation or a message. It lists ids like {unmatched[:3]}, and the "
                f"conversations have ids like {examples}. Check --bag_column, or pass --allow_unmatched_ids."
            )
        by_message = f" {messages} of them name a message in it." if messages else ""
        not_found = f" Not found: {unmatched[:3]}." if unmatched else ""
        logger.info("%s a conversation.%s%s", report, by_message, not_found)

    def _read_table(self) -> dict[str, int]:
        labels: dict[str, int] = {}
        options = replace(self.options, input_format=None, encoding=None, sheet=None)
        for file in input_files(self.name, options):
            columns = None
            for where, record in file_records(file):
                columns = columns or self._columns(list(record), where)
                bag_id = as_id(record.get(columns[0]), columns[0], where)
                label = parse_label(record.get(columns[1]), options, where)
                if label is not None and labels.setdefault(str(bag_id).strip(), label) != label:
                    raise InputError(f"{where}: {bag_id!r} had another label above. Keep one of them.")
        return labels

    def _columns(self, names: list[str], where: str) -> tuple[str, str]:
        bag_column = self.options.bag_column if self.options.bag_column in names else None
        chooser = Chooser(names, ReadOptions(bag_column, label_column=self.options.label_column), where)
        bag = chooser.choose("bag", names, last=["id"])
        label = chooser.choose("label", names)
        if bag is None or label is None:
            raise InputError(f"{where}: call the columns `id` and `label`. They are {names}.")
        return bag, label


def _whole(bag_id: str) -> str:
    """Write the id `12.0` as `12`, since pandas saves it so beside a gap. `007` stays as it is."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", bag_id) if bag_id.endswith("0") else bag_id
