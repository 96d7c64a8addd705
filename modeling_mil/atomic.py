"""Output that has its final name only once it is whole."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It becomes `target` if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    try:
        yield scratch / target.name
        if target.is_dir() and (scratch / target.name).is_dir():
            target.replace(scratch / "replaced")
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch)


def check_writable(folder: Path) -> None:
    """Find out before the long work, and not after it. Nothing is left behind."""
    try:
        with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())):
            pass
    except OSError as error:
        raise InputError(f"Can't write in {folder} ({error.strerror}). Choose another place.") from error


def output_file(name: str, suffixes: list[str], source: Path) -> Path:
    """A path that can be written, of a known kind, and not the input's."""
    path = Path(name)
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"Can't write {path}. Give a file name that ends in {' or '.join(suffixes)}.")
    if path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"{path} is the input. Give another --output.")
    check_writable(path.parent)
    return path
