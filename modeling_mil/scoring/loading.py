"""`load()`: a model's name to a scorer, on the back end that suits it."""

import logging
import os
import shutil
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ..errors import InputError, is_disk_full, is_out_of_memory
from ..hub.finding import GRAPH, STARTER, plain_errors
from ..hub.starter import located
from ..model.linear import LinearBackend
from ..model.scoring import Backend, check_precision
from .compiled import compiled_folder
from .export_folder import Drifted, check_on_this_machine
from .onnx_encoder import OnnxEncoder
from .policy import PolicySource, check_categories, read_policy
from .scorer import Scorer
from .stored import Stored

logger = logging.getLogger(__name__)
BACKENDS = ("auto", "onnx", "torch")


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
) -> Scorer:
    """A scorer for the starter, a checkpoint's folder, an export, or the Hub id of either.

    Args:
        backend: `"auto"` runs an export, and on a CPU the starter and what is adapted from it, in ONNX
            Runtime. Anything else runs in torch. `"onnx"` compiles any checkpoint into the cache.
        precision: `"auto"` is int8 in ONNX Runtime, and in torch bf16 where the hardware has it. `"fp32"`
            and `"bf16"` select torch, unless `backend` says otherwise.
        use_cpu: Leave a GPU unused.
        policy: A `policy.toml`, or its keys as a dict. It says what is flagged.
        threshold: Flag messages from this score. It wins over the policy's.
        ignore_categories: A message that is only of these categories is not flagged. They win too.
        threads: For ONNX Runtime. Default: `OMP_NUM_THREADS`, or else every core that it may use.
    """
    check_precision(precision)
    if backend not in BACKENDS:
        raise InputError(f"Unknown backend {backend!r}. Use one of: {', '.join(BACKENDS)}.")
    rules = read_policy(policy, threshold, ignore_categories)
    stored = Stored.at(located(model) if isinstance(model, str) else str(Path(model).resolve()))
    check_categories(rules, stored.settings.category_thresholds)
    fingerprint = stored.fingerprint  # reading the weights for it finds damage before any back end does
    runner, computes = _backend(stored, backend, precision, use_cpu, threads)
    linear = runner if isinstance(runner, LinearBackend) else None
    onnx = linear.encoder if linear and isinstance(linear.encoder, OnnxEncoder) else None
    return Scorer(runner, computes, fingerprint, stored, rules, linear, onnx)


def _backend(
    stored: Stored, asked: str, precision: str, use_cpu: bool, threads: int | None
) -> tuple[Backend, str]:
    if stored.manifest:
        if asked == "torch":
            raise InputError(
                f"{stored.folder} is an export, which only ONNX Runtime runs. Leave out --backend."
            )
        return _onnx_backend(stored, stored, threads)
    if asked == "onnx":
        if precision == "bf16":
            raise InputError("ONNX Runtime computes in int8 or fp32 here. Leave out --precision bf16.")
        return _compiled_backend(stored, "fp32" if precision == "fp32" else "int8", threads)
    if asked == precision == "auto" and stored.settings.prefers_onnx and (use_cpu or not _has_gpu()):
        try:
            return _compiled_backend(stored, "int8", threads)
        except (Drifted, OSError) as error:
            if is_disk_full(error) or is_out_of_memory(error):
                raise
            logger.warning("Scoring with torch, which is slower, and not in int8: %s", error)
    from .with_torch import checkpoint_backend

    return checkpoint_backend(stored.folder, precision, use_cpu)


def _compiled_backend(checkpoint: Stored, precision: str, threads: int | None) -> tuple[Backend, str]:
    folder = compiled_folder(checkpoint, precision)
    try:
        return _onnx_backend(checkpoint, Stored.at(str(folder)), threads)
    except Drifted as error:
        raise Drifted(
            f"{folder} misses its reference scores on this machine. Delete it to compile anew."
        ) from error
    except InputError as error:
        raise InputError(
            f"The cached model is damaged. Delete {folder}, and it will be made again."
        ) from error


def _onnx_backend(model: Stored, export: Stored, threads: int | None) -> tuple[Backend, str]:
    """`model`'s head over `export`'s encoder."""
    assert export.manifest
    computes = f"{export.manifest['precision']} with ONNX Runtime"
    if not model.needs_no_torch:
        from .with_torch import export_backend

        return export_backend(export.folder, threads), computes
    encoder = OnnxEncoder(export.folder / GRAPH, threads)
    with plain_errors(str(export.folder)):  # a large vocabulary is slow to parse twice
        reference = export.linear_backend(
            encoder, (model if export.has_tokenizer_of(model) else export).tokenizer
        )
    check_on_this_machine(reference, export.manifest, export.folder)
    return model.linear_backend(encoder, model.tokenizer), computes


def _has_gpu() -> bool:
    """Torch is slow to import, so it is asked only where a GPU's driver is there."""
    has_driver = any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd"))) or shutil.which("nvidia-smi")
    if not has_driver or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return False
    from .with_torch import has_accelerator

    return has_accelerator()
