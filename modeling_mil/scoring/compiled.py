"""A checkpoint's export in the cache, made once. Models that share an encoder share it."""

import json
import logging
import os
import platform
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import xxhash
from filelock import FileLock

from ..atomic import staged
from ..hub.finding import cache_folder
from .export_folder import Drifted
from .stored import Stored

logger = logging.getLogger(__name__)
GRAPH_FORMAT = 1  # raise it when exporting would give another graph for the same weights
UNUSED_SECONDS = 30 * 86400


def compiled_folder(checkpoint: Stored, precision: str) -> Path:
    """Raises `Drifted` if the export failed its accuracy check here, now or on an earlier try."""
    config = checkpoint.config
    # Only a linear head can be laid over another model's graph.
    own = checkpoint.encoder_digest if checkpoint.needs_no_torch else checkpoint.fingerprint
    shape = json.dumps([precision, config["pooling"], _sizes(config["encoder_config"])], sort_keys=True)
    folder = cache_folder("compiled") / f"{GRAPH_FORMAT}-{xxhash.xxh3_64_hexdigest(f'{own}{shape}'.encode())}"
    if folder.exists():
        with suppress(OSError):  # a whole cache needs no lock, and so may be read-only
            os.utime(folder)
        return folder
    failure = folder.with_suffix(f".{_machine()}.failed")
    if not failure.exists():
        with FileLock(folder.with_suffix(".lock")):
            if not (folder.exists() or failure.exists()):
                _compile(checkpoint, precision, folder, failure)
                _remove_stale(folder.parent)
    if not folder.exists():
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


def _machine() -> str:
    """A failure holds for one kind of processor and one release of the runtime."""
    processor, listing = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if listing.exists():
        lines = listing.read_text(encoding="utf-8").splitlines()
        processor += str(
            sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
        )
    return f"{xxhash.xxh32_hexdigest(processor.encode())}-onnxruntime-{version('onnxruntime')}"


def _compile(checkpoint: Stored, precision: str, folder: Path, failure: Path) -> None:
    from ..export.exporting import export_checkpoint

    logger.info("Compiling the model to %s for this CPU, once.", precision)
    try:
        export_checkpoint(checkpoint.folder, folder, precision)
    except Drifted as error:
        with staged(failure) as draft:
            draft.write_text(f"{error}\n", encoding="utf-8")


def _remove_stale(cache: Path) -> None:
    """Those of another format, and those that nothing has loaded for a month."""
    for path in cache.glob("[!.]*"):
        with suppress(OSError):  # another process may be at it too
            is_unused = time.time() - path.stat().st_mtime > UNUSED_SECONDS
            if not path.name.startswith(f"{GRAPH_FORMAT}-") or (is_unused and path.suffix != ".lock"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
