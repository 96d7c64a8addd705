"""The model that ships in the package, as changes to a public encoder."""

import hashlib
import logging
from pathlib import Path

from filelock import FileLock

from ..atomic import staged
from ..errors import InputError
from .finding import MODEL_CODE, STARTER, cache_folder

logger = logging.getLogger(__name__)
PACKAGED = Path(__file__).parents[1] / STARTER


def starter_path() -> str:
    """The folder of the starter model. The first call downloads its encoder, and merges it into the cache."""
    # The merged copy holds the card and the model's code too, so an upgrade of either makes a new one.
    sources = [*sorted(PACKAGED.glob("[!.]*")), *sorted(MODEL_CODE.glob("*.py"))]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    folder = cache_folder(STARTER) / digest.hexdigest()[:16]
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
            if not folder.exists():
                logger.info("Setting up the starter model. This downloads its encoder, once.")
                with staged(folder) as draft:
                    save_merged(PACKAGED, draft)
    except OSError as error:
        raise InputError(
            f"Can't write the starter model in {folder.parent} ({error.strerror}). Set HF_HOME to a folder "
            "that can be written."
        ) from error
