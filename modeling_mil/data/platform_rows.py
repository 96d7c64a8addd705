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
TEXT_SUFFIXES = ("", ".log")  # beside those that name a format


class PlatformReader:
    """Reads the files that are a platform's export, and counts what it leaves out."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.seen: dict[str, None] = {}
        self.left_out: Counter[str] = Counter()
        self.unknown: Counter[str] = Counter()
        self.kept = 0

    def rows(self, file: InputFile) -> Iterator[Row] | None:
        """Give a file's rows, or None if it is from no platform or the flags ask for the raw reading."""
        options = self.options
        named = [getattr(options, f"{role}_column") for role in USUAL_NAMES if role != "label"]
        is_raw = (
            any(named)
            or options.label_column not in (None, "none")
            or options.split_sentences
            or options.file_per_bag
        )
        is_media = not (
            file.format_by_name or PACKED.search(file.name) or file.relative.suffix.lower() in TEXT_SUFFIXES
        )
        if options.input_format in FORMATS or (is_raw and not options.input_format):
            return None
        if file.in_folder and is_media:
            return iter(()) if options.input_format else None
        export = Export(file)
        with file.readable():
            names = (
                [options.input_format]
                if options.input_format
                else [name for name in PLATFORMS if _platform(name).recognises(export)]
            )
        return self._rows(_platform(names[0]), export) if names else None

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
            counts = (
                ", ".join(f"{count:,} {kind}" for kind, count in self.left_out.items() if count) or "nothing"
            )
            cures = [
                flag
                for flag, kind in (("--keep_bots", BOT), ("--keep_quotes", "quotes"))
                if self.left_out[kind]
            ]
            logger.info(
                "Read as %s. Left out: %s.%s",
                " and ".join(self.seen),
                counts,
                f" See {' and '.join(cures)}." if cures else "",
            )

    def _rows(self, platform: Platform, export: Export) -> Iterator[Row]:
        self.seen[platform.TITLE] = None
        count = 0
        try:
            for post in platform.read(export):
                count += not post.unknown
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
        if not count and self.options.input_format and not platform.recognises(export):
            raise InputError(
                f"{export.file.name} is not in the shape of {platform.TITLE}. Leave out --input_format."
            )

    def _row(self, post: Post, text: str, where: str) -> Row:
        lists = {"texts": [text]}
        for key, value in (
            ("instance_ids", post.id),
            ("instance_authors", post.author),
            ("instance_times", post.time),
        ):
            if value is not None:
                lists[key] = [str(value)]
        label = None if self.options.label_column else parse_label(post.label, self.options, where)
        return Row(
            where,
            str(post.conversation),
            False,
            label,
            lists,
            not self.options.keep_quotes and has_quote(text),
            post.opens,
        )


def _platform(name: str) -> Platform:
    return cast(Platform, import_module(f".platforms.{name}", __package__))
