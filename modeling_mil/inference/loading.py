"""`load()`: a model's name to a scorer, on the back end that suits it."""

import logging
import os
import shutil
from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, is_disk_full, is_out_of_memory
from ..hub.files import GRAPH, STARTER, STARTERS, plain_errors
from ..hub.resolve import resolve
from ..model.scoring import Backend, check_precision
from .compiling import compiled_folder
from .export_folder import Drifted, check_on_this_machine
from .model_files import ModelFiles
from .onnx_encoder import OnnxEncoder
from .policy import PolicySource, check_categories, read_policy
from .scorer import Scorer

logger = logging.getLogger(__name__)
BACKENDS = ("auto", "onnx", "torch")


class Running(NamedTuple):
    """A back end that is ready to score, and how it computes."""

    backend: Backend
    computes: str
    batches_at_once: int = 1  # torch spreads even a small batch over every core, so a second would slow it


def load(
    model: str | PathLike[str] = STARTER,
    backend: str = "auto",
    *,
    precision: str = "auto",
    use_cpu: bool = False,
    policy: PolicySource = None,
    threshold: float | None = None,
    ignore_categories: Sequence[str] = (),
    threads: int | None = None,
    offensive_labels: Sequence[str] = (),
) -> Scorer:
    """Give a scorer for a starter, a checkpoint, an export or a stock classifier, by its folder or Hub id.

    Args:
        backend: On a CPU, `"auto"` runs the starters, stock classifiers and what is adapted from them in ONNX
            Runtime, as it does any export. Anything else runs in torch. `"onnx"` compiles any checkpoint.
        precision: `"auto"` is int8 in ONNX Runtime, and in torch bf16 where the hardware has it. `"fp32"`
            and `"bf16"` select torch, unless `backend` says otherwise.
        use_cpu: Leave a GPU unused.
        policy: A `policy.toml`, or its keys as a dict. It says what is flagged.
        threshold: Flag messages from this score. It wins over the policy's.
        ignore_categories: A message that is only of these categories is not flagged. They win too.
        threads: For ONNX Runtime. Default: `OMP_NUM_THREADS`, or else every core that it may use.
        offensive_labels: Those of a stock classifier that make the overall score, where their names don't
            tell.
    """
    check_precision(precision)
    if backend not in BACKENDS:
        raise InputError(f"Unknown backend {backend!r}. Use one of: {', '.join(BACKENDS)}.")
    rules = read_policy(policy, threshold, ignore_categories)
    name = model if isinstance(model, str) else str(Path(model).resolve())
    labels = [offensive_labels] if isinstance(offensive_labels, str) else list(offensive_labels)
    files = ModelFiles.at(resolve(name, labels), name)
    check_categories(rules, files.settings.category_thresholds)
    fingerprint = files.fingerprint  # reading the weights for it finds damage before any back end does
    running = _running(files, backend, precision, use_cpu, threads)
    # Another process may have another working folder, and another machine another cache.
    anywhere = os.path.abspath(name) if name not in STARTERS and os.path.exists(name) else name
    settings = {"precision": precision, "use_cpu": use_cpu, "threads": threads, "offensive_labels": labels}
    reload = partial(load, anywhere, backend, **settings)  # type: ignore[arg-type]
    return Scorer(
        running.computes,
        fingerprint,
        files.settings,
        rules,
        files,
        running.batches_at_once,
        running.backend,
        reload,
    )


def _running(files: ModelFiles, asked: str, precision: str, use_cpu: bool, threads: int | None) -> Running:
    if files.manifest:
        if asked == "torch":
            raise InputError(
                f"{files.folder} is an export, which only ONNX Runtime runs. Leave out --backend."
            )
        return _in_onnx(files, files, threads)
    if asked == "onnx":
        if precision == "bf16":
            raise InputError("ONNX Runtime computes in int8 or fp32 here. Leave out --precision bf16.")
        return _compiled(files, "fp32" if precision == "fp32" else "int8", threads)
    if asked == precision == "auto" and files.settings.prefers_onnx and (use_cpu or not _has_gpu()):
        try:
            return _compiled(files, "int8", threads)
        except (Drifted, OSError) as error:
            if is_disk_full(error) or is_out_of_memory(error):
                raise
            logger.warning("Scoring with torch, which is slower, and not in int8: %s", error)
    from .with_torch import checkpoint_backend

    return Running(*checkpoint_backend(files.folder, precision, use_cpu))


def _compiled(checkpoint: ModelFiles, precision: str, threads: int | None) -> Running:
    folder = compiled_folder(checkpoint, precision)
    try:
        return _in_onnx(checkpoint, ModelFiles.at(folder), threads)
    except Drifted as error:
        raise Drifted(
            f"{folder} misses its reference scores on this machine. Delete it to compile anew."
        ) from error
    except InputError as error:
        raise InputError(
            f"The cached model is damaged. Delete {folder}, and it will be made again."
        ) from error


def _in_onnx(model: ModelFiles, export: ModelFiles, threads: int | None) -> Running:
    """Run `model`'s head over `export`'s encoder."""
    assert export.manifest
    computes = f"{export.manifest['precision']} with ONNX Runtime"
    if not model.needs_no_torch:
        from .with_torch import export_backend

        return Running(export_backend(export.folder, threads), computes)
    encoder = OnnxEncoder(export.folder / GRAPH, threads)
    with plain_errors(str(export.folder)):  # a large vocabulary is slow to parse twice
        tokenizer = (export if export.has_another_tokenizer_than(model) else model).tokenizer
    check_on_this_machine(export.linear_backend(encoder, tokenizer), export.manifest, export.folder)
    return Running(model.linear_backend(encoder, model.tokenizer), computes, encoder.threads)


def _has_gpu() -> bool:
    """Torch is slow to import, so it is asked only where a GPU's driver is there."""
    has_driver = any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd"))) or shutil.which("nvidia-smi")
    if not has_driver or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return False
    from .with_torch import has_accelerator

    return has_accelerator()
