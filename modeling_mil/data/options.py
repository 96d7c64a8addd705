"""How to read a user's file. Each option is a flag of `mil train`, `predict` and `evaluate`."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

from ..errors import InputError

FORMATS = ("csv", "tsv", "txt", "xlsx", "json", "jsonl", "parquet")
PLATFORMS = tuple(sorted(file.stem for file in Path(__file__).with_name("platforms").glob("[!_]*.py")))
WHAT_WE_READ = (
    f"We read tables and records as {', '.join(FORMATS)}, and the exports of {', '.join(PLATFORMS)}."
)


class _PathHelp(str):
    """The help of an option that names files to read. transformers' parser allows no key of our own."""


def option(default: Any, help: str, reads: bool = False, **metadata: Any) -> Any:
    """Make a dataclass's field that is also a flag. With `reads`, its value names files to read."""
    return field(default=default, metadata={"help": _PathHelp(help) if reads else help, **metadata})


def paths_read(*groups: Any) -> list[str]:
    """List the files and folders that these groups of options name. No command may write to one of them."""
    values = [
        getattr(group, spec.name)
        for group in groups
        for spec in fields(group)
        if isinstance(spec.metadata["help"], _PathHelp)
    ]
    return [
        str(path) for value in values if value for path in (value if isinstance(value, list) else [value])
    ]


@dataclass
class ReadOptions:
    """A column that is not named is found by its usual names. The name `none` leaves it out."""

    TITLE: ClassVar[str] = "reading the file"

    bag_column: str | None = option(None, "The conversation's id. `none` puts each row on its own.")
    text_column: str | None = option(None, "The text, or a list of texts. JSON takes dotted paths.")
    label_column: str | None = option(None, "The conversation's label.")
    instance_label_column: str | None = option(None, "The message's label.")
    instance_id_column: str | None = option(None, "The message's id.")
    author_column: str | None = option(None, "The message's author.")
    time_column: str | None = option(None, "The message's time.")

    positive_label: str | None = option(None, "The label word that means offensive. Others mean clear.")
    labels_file: str | None = option(None, "A table of conversation ids and labels.", reads=True)
    positive_ids: str | None = option(
        None, "A list of offensive conversations' ids. Others are clear.", reads=True
    )
    reports: str | None = option(None, "A table with an `id` and a `reason` for each report.", reads=True)
    allow_unmatched_ids: bool = option(False, "Go on although many listed ids match no conversation.")

    file_per_bag: bool = option(False, "Each file is one conversation.")
    split_sentences: bool = option(False, "Each row is a document, and its sentences are the messages.")
    exclude_text: list[str] | None = option(
        None, "Leave out messages that hold one of these.", action="extend"
    )
    exclude_author: list[str] | None = option(None, "Leave out these authors' messages.", action="extend")

    input_format: str | None = option(
        None, "Default: by the file's name or content.", choices=FORMATS + PLATFORMS
    )
    encoding: str | None = option(None, "Such as cp1250. Default: found from the bytes.")
    sheet: str | None = option(None, "The sheet of a workbook that has several.")

    label_threshold: float | None = option(None, "The labels are scores, and offensive from this one.")
    split_after: str | None = option(None, "Start a new conversation after this silence, such as 30m.")
    split_every: int | None = option(None, "Start a new conversation after this many messages.")
    date_order: str | None = option(None, "For dates like 03/04/24.", choices=("dmy", "mdy", "ymd"))
    keep_bots: bool = option(False, "Keep the messages of a platform's bots.")
    keep_quotes: bool = option(False, "Keep the lines that quote an earlier message.")

    def __post_init__(self) -> None:
        if self.input_format not in (None, *FORMATS, *PLATFORMS):
            raise InputError(f"Unknown input format {self.input_format!r}. {WHAT_WE_READ}")
