"""Output that has one writer, harms no input, and has its final name only once it is whole."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import InputError, is_disk_full

FOLDER_LOCK = ".mil.lock"
SCRATCH = ".draft"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Give a path to write a file or a folder at. It becomes `target` if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(SCRATCH, f".{target.name}.", target.parent))
    draft = scratch / target.name
    try:
        yield draft
        if target.is_dir() and draft.is_dir():
            target.replace(scratch / f"{target.name}.old")
        draft.replace(target)
    finally:
        _clear(scratch, target)


@contextmanager
def claimed(output: Path, reads: Iterable[str | Path] = (), in_place: bool = False) -> Iterator[Path]:
    """Hold a file or a folder for one run. Every command does so before its long work.

    `reads` are the files and folders that the command reads. A folder that is filled `in_place` holds its
    own lock, since its parent may not be writable. The system frees a killed run's lock.
    """
    for source in reads:
        _check_apart(output, Path("/dev/stdin" if source == "-" else source))
    place = output.resolve()
    path = place / FOLDER_LOCK if in_place else place.with_name(f".{place.name}.lock")
    lock = FileLock(path, blocking=False, is_singleton=True)  # one run may claim its output twice
    with ExitStack() as stack:
        for folder in reversed([folder for folder in path.parents if not folder.exists()]):
            stack.callback(_remove_if_empty, folder)
        try:
            stack.enter_context(lock)
        except Timeout:
            raise InputError(
                f"Another run is writing {output}. Wait for it, or choose another name."
            ) from None
        except OSError as error:
            if is_disk_full(error):
                raise
            raise InputError(f"Can't write {output} ({error.strerror}). Choose another place.") from error
        if lock.lock_counter == 1 and os.name == "posix":  # on Windows the lock removes its own file
            stack.callback(path.unlink, missing_ok=True)
        if lock.lock_counter == 1:  # what a killed run left may hold users' texts
            for scratch in place.parent.glob(f".{glob.escape(place.name)}.????????{SCRATCH}"):
                _clear(scratch, place)
        yield output


def output_file(name: str, suffixes: list[str]) -> Path:
    """Check that an output's name has one of the suffixes, and give its path."""
    path = Path(name)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"Can't write {path}. Give a file name that ends in {' or '.join(suffixes)}.")
    return path


def check_empty(folder: Path) -> None:
    """Refuse a folder that already holds something."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Give another --output_dir.")


def _clear(scratch: Path, target: Path) -> None:
    if (
        old := scratch / f"{target.name}.old"
    ).exists() and not target.exists():  # stopped between two renames
        old.replace(target)
    shutil.rmtree(scratch)


def _check_apart(output: Path, source: Path) -> None:
    if os.path.exists(output) and os.path.exists(source) and output.samefile(source):
        raise InputError(f"{output} is the input {source}, which this command reads. Write somewhere else.")
    # No reader takes a page for data.
    if (
        os.path.isdir(source)
        and output.resolve().is_relative_to(source.resolve())
        and output.suffix != ".html"
    ):
        raise InputError(f"{output} is inside the input {source}, and would be read back. Write outside it.")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
