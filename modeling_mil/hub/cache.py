"""Folders in the Hugging Face cache that are made once: unpacked starters, converted and compiled models."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ..atomic import staged
from ..errors import InputError, is_disk_full

UNUSED_SECONDS = 30 * 86400


def made_once(folder: Path, write: Callable[[Path], None]) -> Path:
    """Give `folder`, having `write` fill it first if it is not there. Other processes wait for that."""
    if folder.exists():  # a whole cache needs no lock, and so may be read-only
        with suppress(OSError):
            os.utime(folder)
        return folder
    try:
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with staged(folder) as draft:
                    draft.mkdir()
                    write(draft)
    except OSError as error:
        if is_disk_full(error):
            raise
        raise InputError(
            f"Can't write the model in {folder.parent} ({error.strerror}). Set HF_HOME to a folder that can "
            "be written."
        ) from error
    return folder


def remove_unused(cache: Path) -> None:
    """Remove what nothing has loaded for a month. It can all be made again."""
    for path in cache.glob("[!.]*"):
        with suppress(OSError):  # another process may be at it too
            if path.suffix != ".lock" and time.time() - path.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
