"""A checkpoint's export in the cache, made once. Models that share an encoder share it."""

import json
import logging
from pathlib import Path

import xxhash
from filelock import FileLock

from ..atomic import staged
from ..export.folder import Drifted
from ..hub.finding import MODEL_CODE, cache_folder
from .stored import Stored

logger = logging.getLogger(__name__)
CODE = [*sorted(MODEL_CODE.glob("*.py")), *sorted(MODEL_CODE.with_name("export").glob("*.py"))]


def compiled_folder(checkpoint: Stored, precision: str) -> Path:
    """Raises `Drifted` if the export failed its accuracy check, now or on an earlier try."""
    config = checkpoint.config
    # Only a linear head can be laid over another model's graph.
    own = checkpoint.encoder_digest if checkpoint.needs_no_torch else checkpoint.fingerprint
    shape = json.dumps([precision, config["pooling"], _sizes(config["encoder_config"])], sort_keys=True)
    digest = xxhash.xxh3_64(f"{own}{shape}".encode() + b"".join(file.read_bytes() for file in CODE))
    folder = cache_folder("compiled") / digest.hexdigest()
    failure = folder.with_suffix(".failed")
    if not (folder.exists() or failure.exists()):  # a whole cache needs no lock, and so may be read-only
        with FileLock(folder.with_suffix(".lock")):
            if not (folder.exists() or failure.exists()):
                _compile(checkpoint, precision, folder, failure)
    if failure.exists():
        raise Drifted(
            f"The {precision} model failed its accuracy check (see {failure}; delete it to try again)."
        )
    return folder


def _sizes(encoder_config: dict[str, object] | None) -> dict[str, object]:
    """Without the names and versions that saving again may change."""
    return {
        key: value
        for key, value in (encoder_config or {}).items()
        if isinstance(value, int | float | list) or "act" in key
    }


def _compile(checkpoint: Stored, precision: str, folder: Path, failure: Path) -> None:
    from .with_torch import export_checkpoint

    logger.info("Compiling the model to %s for this CPU, once.", precision)
    try:
        export_checkpoint(checkpoint.folder, folder, precision)
    except Drifted as error:
        with staged(failure) as draft:
            draft.write_text(f"{error}\n", encoding="utf-8")
