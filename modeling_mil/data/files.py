"""A path or standard input to the files in it.

Archives are read where they lie, and never unpacked to disk.
"""

import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ..errors import InputError
from . import limits
from .input_file import InputFile
from .options import ReadOptions

QUEUE_URLS = ("postgresql://", "postgres://")
SQLITE_HEADER = b"SQLite format 3\0"
HIDDEN = (".", "~$", "__MACOSX")


def is_queue(source: str | Path) -> bool:
    """Say whether a path or an address is that of a database."""
    if str(source).startswith(QUEUE_URLS):
        return True
    if not os.path.isfile(source):
        return False
    with open(source, "rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def refuse_queue(source: str | Path) -> None:
    """Refuse a database where a file of messages is wanted."""
    if is_queue(source):
        raise InputError(
            f"{source if Path(source).exists() else 'That address'} is a database, such as a review queue, "
            "which this command does not read. `mil audit`, `mil adapt --decisions` and `mil review "
            "--queue` take a queue."
        )


def input_files(source: str | Path, options: ReadOptions) -> Iterator[InputFile]:
    """Yield a file, the files under a folder or in a zip, or standard input for `-`."""
    refuse_queue(source)
    path = Path(source)
    with ExitStack() as stack:
        try:
            files = _files(path, str(source), options, stack)
        except OSError as error:
            if error.filename is None:
                raise
            raise InputError(f"{source} can't be read ({error.strerror}). Check the path.") from error
        for file in files:
            yield from _members(file) if _is_archive(file) else [file]


def _files(path: Path, name: str, options: ReadOptions, stack: ExitStack) -> list[InputFile]:
    if name == "-":
        return [_spooled(sys.stdin.buffer, "standard input", options, stack)]
    if path.is_dir():
        found = (file for file in sorted(path.rglob("*")) if file.is_file())
        return _together(
            _on_disk(file, str(file), file.relative_to(path).as_posix(), options) for file in found
        )
    if path.is_file():
        return [_on_disk(path, name, path.name, options)]
    if path.exists():
        return [_spooled(stack.enter_context(path.open("rb")), name, options, stack)]
    raise InputError(f"There is no file or folder {name}. Check the path.")


def _on_disk(path: Path, name: str, relative: str, options: ReadOptions) -> InputFile:
    return InputFile(lambda: path.open("rb"), path.stat().st_size, name, PurePosixPath(relative), options)


def _spooled(stream: IO[bytes], name: str, options: ReadOptions, stack: ExitStack) -> InputFile:
    # Readers go through a file more than once.
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return _on_disk(path, name, "0", options)


def _together(files: Iterable[InputFile]) -> list[InputFile]:
    neighbours: dict[PurePosixPath, InputFile] = {}
    for file in files:
        if not any(part.startswith(HIDDEN) and part != ".." for part in file.relative.parts):
            neighbours[file.relative] = replace(file, neighbours=neighbours)
    return list(neighbours.values())


def _is_archive(file: InputFile) -> bool:
    """A workbook is a zip too. Either is refused if it unpacks to too much."""
    if file.in_folder and file.relative.suffix.lower() not in (".zip", ".xlsx"):
        return False
    with file.readable(), file.opener() as stream:
        if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return False
        with zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.most_unpacked(file.size):
                raise file.too_large()
            return "[Content_Types].xml" not in archive.namelist()


def _members(file: InputFile) -> Iterator[InputFile]:
    with file.opener() as stream, zipfile.ZipFile(stream) as archive:
        members = sorted(
            (member for member in archive.infolist() if not member.is_dir()),
            key=lambda member: member.filename,
        )
        place = PurePosixPath(file.stem if file.in_folder else "")
        paths = [place / member.filename.replace("\\", "/").lstrip("/") for member in members]
        if len(set(paths)) < len(paths):
            raise InputError(f"{file.name} holds two files of one name. Unpack it, and give the folder.")
        yield from _together(
            InputFile(
                partial(archive.open, member),
                member.file_size,
                f"{file.name}/{member.filename}",
                path,
                file.options,
            )
            for member, path in zip(members, paths, strict=True)
        )
