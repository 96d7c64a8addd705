"""A checkpoint's export in the cache, made once. Models that share an encoder share it."""

import json
import logging
import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import xxhash
from filelock import FileLock

from ..atomic import staged
from ..hub.files import cache_folder, remove_unused
from ..hub.starter_files import TINY
from .export_folder import Drifted, read_manifest
from .model_files import ModelFiles

logger = logging.getLogger(__name__)
GRAPH_FORMAT = 2  # raise it when exporting would give another graph for the same weights


def compiled_folder(checkpoint: ModelFiles, precision: str) -> Path:
    """Give the export of the checkpoint's encoder. Raises `Drifted` if that fails its accuracy check here."""
    config = checkpoint.config
    # Only a linear head can be laid over another model's graph.
    weights = checkpoint.encoder_digest if checkpoint.needs_no_torch else checkpoint.fingerprint
    if (
        precision == "int8"
        and config["pooling"] == "mean"
        and weights == read_manifest(TINY)["encoder_digest"]
    ):
        return TINY
    shape = [GRAPH_FORMAT, precision, config["pooling"], config.get("offensive_labels") or []]
    key = json.dumps([weights, *shape, _sizes(config["encoder_config"])], sort_keys=True)
    folder = cache_folder("compiled") / xxhash.xxh3_64_hexdigest(key.encode())
    if folder.exists():
        with suppress(OSError):  # a whole cache needs no lock, and so may be read-only
            os.utime(folder)
        return folder
    failure = folder.with_suffix(f".{_machine()}.failed")
    if not failure.exists():
        with FileLock(folder.with_suffix(".lock")):
            if not (folder.exists() or failure.exists()):
                _compile(checkpoint, precision, folder, failure)
                remove_unused(folder.parent)
    if not folder.exists():
        raise Drifted(
            f"The {precision} model failed its accuracy check (see {failure}; delete it to try again)."
        )
    return folder


def _sizes(encoder_config: dict[str, object] | None) -> dict[str, object]:
    """Give an encoder's config without the names and versions that saving it again may change."""
    return {
        key: value
        for key, value in (encoder_config or {}).items()
        if isinstance(value, int | float | list)
        or "act" in key
        or key in ("problem_type", "classifier_pooling")
    }


def _machine() -> str:
    """A failure holds for one kind of processor and one release of the runtime."""
    processor = platform.processor() or platform.machine()
    listing = Path("/proc/cpuinfo")
    if listing.exists():
        lines = listing.read_text(encoding="utf-8").splitlines()
        processor += str(
            sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
        )
    return f"{xxhash.xxh32_hexdigest(processor.encode())}-onnxruntime-{version('onnxruntime')}"


def _compile(checkpoint: ModelFiles, precision: str, folder: Path, failure: Path) -> None:
    from .exporting import export_checkpoint

    logger.info("Compiling the model to %s for this CPU, once.", precision)
    try:
        export_checkpoint(checkpoint.folder, folder, precision)
    except Drifted as error:
        with staged(failure) as draft:
            draft.write_text(f"{error}\n", encoding="utf-8")
