"""Telling which platform a file is from, and turning its posts into rows."""

import logging
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from typing import cast

from ..errors import InputError
from .columns import USUAL_NAMES
from .input_file import PACKED, InputFile
from .options import FORMATS, PLATFORMS, ReadOptions
from .platforms import BLANK, BOT, WRONG_SHAPE, Export, Platform, Post
from .quotes import has_quote
from .rows import Row, message_text
from .values import parse_label

logger = logging.getLogger(__name__)
MOST_KINDS = 20  # unknown ones that a warning names
FLAGS_THAT_KEEP = {BOT: "--keep_bots", "quotes": "--keep_quotes"}
TEXT_SUFFIXES = ("", ".log")  # beside those that name a format


class PlatformReader:
    """Reads the files that are a platform's export, and counts what it leaves out."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.seen: dict[str, None] = {}  # the platforms' titles, in order
        self.left_out: Counter[str] = Counter()  # entries, by why they were left out
        self.unknown: Counter[str] = Counter()  # entries, by a kind that we don't know
        self.kept = 0

    def rows(self, file: InputFile) -> Iterator[Row] | None:
        """Give a file's rows, or None if it is from no platform or is to be read as plain records."""
        named_format = self.options.input_format
        if named_format in FORMATS or (not named_format and _asks_for_plain_records(self.options)):
            return None
        if file.in_folder and _is_attachment(file):
            return iter(()) if named_format else None
        export = Export(file)
        if named_format:
            return self._rows(_platform(named_format), export)
        with file.readable():
            recognised = [platform for platform in map(_platform, PLATFORMS) if platform.recognises(export)]
        return self._rows(recognised[0], export) if recognised else None

    def report(self) -> None:
        """Say which platforms were read, and what was left out."""
        if self.left_out[BLANK] and not self.kept and "Discord" in self.seen:
            raise InputError(
                f"None of the {self.left_out[BLANK]:,} messages has any text. A bot gets none from Discord "
                "without the Message Content intent: turn that on in the developer portal, and export again."
            )
        if self.left_out[BLANK] and not self.kept:
            logger.warning(
                "None of the %s messages has any text, so nothing is scored.", f"{self.left_out[BLANK]:,}"
            )
        if self.unknown:
            kinds = ", ".join(f"{count:,} of {kind!r}" for kind, count in self.unknown.most_common())
            logger.warning(
                "Some entries are of a kind that we don't know: %s. Any words found in them are scored.",
                kinds,
            )
        if self.seen:
            counts = ", ".join(f"{count:,} {kind}" for kind, count in self.left_out.items() if count)
            flags = " and ".join(flag for kind, flag in FLAGS_THAT_KEEP.items() if self.left_out[kind])
            hint = f" See {flags}." if flags else ""
            logger.info("Read as %s. Left out: %s.%s", " and ".join(self.seen), counts or "nothing", hint)

    def _rows(self, platform: Platform, export: Export) -> Iterator[Row]:
        self.seen[platform.TITLE] = None
        known_entries = 0
        try:
            for post in platform.read(export):
                known_entries += not post.unknown
                text = "" if post.text is None else message_text(post.text, export.where)
                kind = None if post.kind == BOT and self.options.keep_bots else post.kind
                if post.unknown:
                    self.unknown[post.unknown[:40] if len(self.unknown) < MOST_KINDS else "others"] += 1
                if kind or not text.strip():
                    self.left_out[kind or BLANK] += 1
                else:
                    self.kept += 1
                    yield self._row(post, text.replace("\r\n", "\n"), export.where)
        except InputError:
            raise
        except WRONG_SHAPE as error:
            raise InputError(
                f"{export.where}: not in the shape of {platform.TITLE} ({error!r}). Export it again, or "
                "name its columns with --text_column and --bag_column."
            ) from error
        if not known_entries and self.options.input_format and not platform.recognises(export):
            raise InputError(
                f"{export.file.name} is not in the shape of {platform.TITLE}. Leave out --input_format."
            )

    def _row(self, post: Post, text: str, where: str) -> Row:
        carried = {"instance_ids": post.id, "instance_authors": post.author, "instance_times": post.time}
        lists = {"texts": [text]} | {key: [str(value)] for key, value in carried.items() if value is not None}
        return Row(
            where,
            bag_id=str(post.conversation),
            whole=False,
            label=None if self.options.label_column else parse_label(post.label, self.options, where),
            lists=lists,
            has_quote=not self.options.keep_quotes and has_quote(text),
            opens=post.opens,
        )


def _asks_for_plain_records(options: ReadOptions) -> bool:
    """Say whether the user named a column or a shape, which only plain records have."""
    if options.split_sentences or options.file_per_bag or options.label_column not in (None, "none"):
        return True
    return any(getattr(options, f"{role}_column") for role in USUAL_NAMES if role != "label")


def _is_attachment(file: InputFile) -> bool:
    """Say whether a file's name is that of a picture or the like, which exports hold beside the messages."""
    holds_text = file.format_by_name or file.relative.suffix.lower() in TEXT_SUFFIXES
    return not (holds_text or PACKED.search(file.name))


def _platform(name: str) -> Platform:
    return cast(Platform, import_module(f".platforms.{name}", __package__))
