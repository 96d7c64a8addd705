"""Paths and standard input to readable files, and bytes to text."""

import codecs
import gzip
import io
import logging
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from ..errors import InputError
from . import limits
from .options import FORMATS, ReadOptions

logger = logging.getLogger(__name__)
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
SUFFIXES = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl", ".tab": "tsv"}
UNDECODED = re.compile("[\udc80-\udcff]")
DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")


@dataclass
class InputFile:
    path: Path
    name: str  # as the user knows it
    options: ReadOptions
    stem: str = ""  # its id when the file is one bag
    in_folder: bool = False
    _encoding: str | None = None

    def open(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            zipped = file.read(2) == b"\x1f\x8b"
        return cast(IO[bytes], gzip.open(self.path)) if zipped else self.path.open("rb")

    @property
    def format(self) -> str:
        if named := self.options.input_format or _format_by_name(self.name):
            return named
        with self.open() as file:
            start = file.read(4)
        if start in (b"PAR1", b"PK\x03\x04"):
            return "parquet" if start == b"PAR1" else "xlsx"
        first = next((line for line in self.lines() if line.strip()), "")
        return "json" if first.lstrip().startswith(("{", "[")) else "csv"

    def lines(self) -> Iterator[str]:
        """Lines with their endings as they were."""
        self._encoding = self._encoding or self.options.encoding or self._find_encoding()
        for number, line in enumerate(self._decode(self._encoding), 1):
            if not line.isascii() and UNDECODED.search(line):
                raise InputError(
                    f"{self.name}, line {number}: bytes that are not {self._encoding}. Export the file "
                    "again as UTF-8, or name its encoding with --encoding."
                )
            yield line

    def _decode(self, encoding: str) -> Iterator[str]:
        try:
            with self.open() as raw, io.TextIOWrapper(raw, encoding, "surrogateescape", "") as file:
                while line := file.readline(limits.LINE_CHARACTERS + 1):
                    if len(line) > limits.LINE_CHARACTERS:
                        raise InputError(
                            f"{self.name} has a line of over {limits.LINE_CHARACTERS:,} characters. "
                            "Write one record a line."
                        )
                    yield line
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{self.name} can't be read as {encoding} ({error}). Set --encoding.") from error

    def _find_encoding(self) -> str:
        with self.open() as file:
            start = file.read(4)
        for mark, encoding in MARKS.items():
            if start.startswith(mark):
                return encoding
        if start.count(0) == 2:
            return "utf-16-be" if start[0] == 0 else "utf-16-le"
        # Any real UTF-8 character shows that stray bytes beside it are damage, and not cp1252.
        stray = False
        for line in self._decode("utf-8"):
            if not line.isascii():
                if DECODED.search(line):
                    return "utf-8"
                stray = True
        if stray and self.path.suffix not in (".json", ".jsonl"):
            logger.info(f"{self.name} is not UTF-8: reading it as cp1252. --encoding names another.")
            return "cp1252"
        return "utf-8"


def input_files(source: str | Path, options: ReadOptions) -> Iterator[InputFile]:
    """A file, the files under a folder, or standard input for `-`."""
    path = Path(source)
    if path.is_dir():
        yield from _folder_files(path, options)
    elif str(source) == "-":
        yield from _spooled(sys.stdin.buffer, "standard input", options)
    elif path.is_file():
        yield InputFile(path, str(source), options, stem=_stem(Path(path.name)))
    elif path.exists():
        with path.open("rb") as pipe:
            yield from _spooled(pipe, str(source), options)
    else:
        raise InputError(f"There is no file or folder {source}. Check the path.")


def _spooled(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[InputFile]:
    # Readers go through a file more than once.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield InputFile(path, name, options, stem="0")


def _folder_files(folder: Path, options: ReadOptions) -> Iterator[InputFile]:
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if not path.is_file() or any(part.startswith((".", "~$")) for part in relative.parts):
            continue
        if options.input_format or _format_by_name(path.name):
            yield InputFile(path, str(path), options, stem=_stem(relative), in_folder=True)
        else:
            logger.info(f"Skipping {path}: its name gives no format that we read. --input_format names one.")


def _format_by_name(name: str) -> str | None:
    return SUFFIXES.get(Path(name.lower().removesuffix(".gz")).suffix)


def _stem(path: Path) -> str:
    return Path(str(path).removesuffix(".gz")).with_suffix("").as_posix()
