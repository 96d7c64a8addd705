"""One file of the input, wherever it lies, as bytes or as text."""

import io
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO, cast

import chardet
from xopen import xopen

from ..errors import InputError, is_disk_full
from . import limits
from .options import FORMATS, ReadOptions

logger = logging.getLogger(__name__)
SUFFIXES = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl", ".tab": "tsv"}
PACKED = re.compile(r"\.(gz|zst|zstd|bz2|xz)$", re.IGNORECASE)
ENGLISH = b"These are the messages of the conversation.\n"  # a few accents alone say too little
UNDECODED = re.compile("[\udc80-\udcff]")
BLOCK = 1 << 20
START = 1 << 16


@dataclass(eq=False)
class InputFile:
    """One file to read, which may lie in a folder or an archive."""

    opener: Callable[[], IO[bytes]]
    size: int  # as it is stored
    name: str  # as the user knows it
    relative: PurePosixPath  # within its folder or archive
    options: ReadOptions
    neighbours: Mapping[PurePosixPath, "InputFile"] = field(
        default_factory=dict, repr=False
    )  # all of that folder

    @property
    def in_folder(self) -> bool:
        """Whether it was found in a folder or an archive."""
        return bool(self.neighbours)

    @property
    def stem(self) -> str:
        """Its id when the file is one bag."""
        return PurePosixPath(PACKED.sub("", str(self.relative))).with_suffix("").as_posix()

    @property
    def format_by_name(self) -> str | None:
        """The format that its suffix names, if any."""
        return SUFFIXES.get(PurePosixPath(PACKED.sub("", self.relative.name.lower())).suffix)

    @cached_property
    def format(self) -> str:
        """Its format: the one that was asked for, or else by its name, or else by its first bytes."""
        if (
            named := (self.options.input_format in FORMATS and self.options.input_format)
            or self.format_by_name
        ):
            return named
        with self.open() as file:
            start = file.read(4)
        if start in (b"PAR1", b"PK\x03\x04"):
            return "parquet" if start == b"PAR1" else "xlsx"
        return "json" if self.start.lstrip().startswith(("{", "[")) else "csv"

    @cached_property
    def start(self) -> str:
        """Its first characters."""
        with self.text() as file:
            return file.read(START).removeprefix("\ufeff")

    @cached_property
    def encoding(self) -> str:
        """Its encoding: the one that was asked for, or else the one that its bytes suggest."""
        if self.options.encoding:
            return self.options.encoding
        found = chardet.detect(self._sample(), compat_names=False)
        encoding = found["encoding"] or "utf-8"
        if not encoding.startswith("utf-8"):
            logger.warning(
                "%s is not UTF-8: reading it as %s. --encoding names another.", self.name, encoding
            )
        return encoding

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file as bytes, unpacked if it is compressed."""
        with (
            self.readable(),
            self.opener() as stored,
            xopen(_Nameless(cast(io.RawIOBase, stored)), "rb", threads=0) as stream,
        ):
            yield stream

    @contextmanager
    def text(self, newline: str = "") -> Iterator[IO[str]]:
        """Open the file as text."""
        encoding = self.encoding
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding, "surrogateescape", newline)
            except (LookupError, UnicodeError) as error:
                if isinstance(error, KeyError | IndexError):
                    raise
                raise InputError(
                    f"{self.name} can't be read as {encoding} ({error}). Set --encoding."
                ) from error

    def lines(self) -> Iterator[str]:
        """Yield the lines with their endings as they were.

        A lone CR ends a line only if the first line ends so.
        """
        ending = re.search(r"\r\n?|\n", self.start)
        room = limits.most_unpacked(self.size)
        with self.text(newline="" if ending and ending[0] == "\r" else "\n") as file:
            number = 0
            while line := file.readline(limits.LINE_CHARACTERS + 1):
                number += 1
                room = room - len(line)
                if len(line) > limits.LINE_CHARACTERS:
                    raise InputError(
                        f"{self.name} has a line of over {limits.LINE_CHARACTERS:,} characters. "
                        "Write one record a line."
                    )
                if room < 0:
                    raise self.too_large()
                # Files that were joined have a byte order mark wherever one began.
                yield line if line.isascii() else self.checked(line, f"line {number}").removeprefix("\ufeff")

    def checked(self, text: str, place: str) -> str:
        """Give the text back, unless it holds bytes that did not decode."""
        if UNDECODED.search(text):
            raise InputError(
                f"{self.name}, {place}: bytes that are not {self.encoding}. Export the file again as UTF-8, "
                "or name its encoding with --encoding."
            )
        return text

    def too_large(self) -> InputError:
        """Give the error for a file that unpacks to far too much."""
        return InputError(
            f"{self.name} unpacks to over {limits.most_unpacked(self.size):,} bytes, far more than an "
            "export of its size would. If you trust it, unpack it first."
        )

    @contextmanager
    def readable(self) -> Iterator[None]:
        """Turn any error in reading the file into an `InputError`.

        The libraries for archives, workbooks and Parquet share no class of error.
        """
        try:
            yield
        except (InputError, MemoryError):
            raise
        except RecursionError as error:
            raise InputError(
                f"{self.name} is nested over {limits.JSON_DEPTH} levels deep. Flatten it."
            ) from error
        except Exception as error:
            if is_disk_full(error):
                raise
            raise InputError(f"{self.name} can't be read ({error}). Copy or export it again.") from error

    def _sample(self) -> bytes:
        """The bytes that tell: the start of a wide encoding, or else the first lines that are not ASCII."""
        with self.open() as file:
            start = block = file.read(BLOCK)
            if b"\0" in start[:4] or start.startswith((b"\xff\xfe", b"\xfe\xff")):
                return start[:4096]
            room = limits.most_unpacked(self.size)
            while block and block.isascii():
                if (room := room - len(block)) < 0:
                    raise self.too_large()
                block = file.read(BLOCK)
            lines = [line for line in (block + file.readline(BLOCK)).splitlines() if not line.isascii()]
        # A file that begins in UTF-8 and is damaged later must be refused there, not read as gibberish.
        if not lines or not UNDECODED.search(lines[0].decode(errors="surrogateescape")):
            return b"".join(lines[:1])
        return ENGLISH + b"\n".join(lines[:200])


class _Nameless(io.BufferedReader):
    """A stream that hides its name, so that its compression is told from its content. A name may lie."""

    name = ""
