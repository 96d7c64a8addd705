"""The model that ships in the package, as changes to a public encoder."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

import xxhash
from filelock import FileLock

from ..atomic import staged
from ..errors import InputError, is_disk_full
from .finding import STARTER, cache_folder

logger = logging.getLogger(__name__)
PACKAGED = Path(__file__).parents[1] / STARTER
SETTINGS, WEIGHTS, CARD = "settings.json", "adapter.safetensors", "README.md"
CLEANING, VOCABULARY = "cleaning.json", "vocabulary.json.xz"


def starter_path() -> str:
    """The folder of the starter model. The first call downloads its encoder, and merges it into the cache."""
    digest = xxhash.xxh3_64()
    for source in sorted(PACKAGED.glob("[!.]*")):
        digest.update(source.read_bytes())
    folder = cache_folder(STARTER) / digest.hexdigest()
    if not folder.exists():  # a whole cache needs no lock, and so may be read-only
        _merge_into(folder)
    return str(folder)


def located(name: str) -> str:
    """A folder of the user's that is called `starter` needs its path: `./starter`."""
    return starter_path() if name == STARTER else name


def _merge_into(folder: Path) -> None:
    from .starter_weights import save_merged

    try:
        with FileLock(folder.with_suffix(".lock")):
            if folder.exists():
                return
            logger.info("Setting up the starter model. This downloads its encoder of 470 MB, once.")
            with staged(folder) as draft:
                save_merged(PACKAGED, draft)
    except OSError as error:
        if is_disk_full(error):
            raise
        raise InputError(
            f"Can't write the starter model in {folder.parent} ({error.strerror}). Set HF_HOME to a folder "
            "that can be written."
        ) from error
    for earlier in folder.parent.glob("[!.]*"):
        if earlier.stem != folder.name:
            with suppress(OSError):
                shutil.rmtree(earlier) if earlier.is_dir() else earlier.unlink()
