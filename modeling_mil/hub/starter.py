"""The two models that ship in the package, and unpacking them into the cache as ordinary checkpoints."""

import logging
import shutil
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from ..errors import InputError
from .files import MODEL_CODE, STARTER, STARTERS, TINY_STARTER, cache_folder, made_once
from .starter_files import (
    CARD,
    CLEANING,
    PACKAGED,
    SETTINGS,
    STEPS,
    TINY,
    TINY_CONFIGS,
    TINY_LAYERS,
    TINY_WORDS,
    VOCABULARY,
    WEIGHTS,
    WORDS,
    tokenizer_json,
)

logger = logging.getLogger(__name__)


def starter_path(name: str = STARTER) -> str:
    """Give the folder of `"starter"` or `"starter-tiny"`, unpacking it into the cache on first use.

    `"starter"` downloads its encoder then. Each release has its own folder, and none is ever removed.
    """
    if name not in STARTERS:
        raise InputError(f"There is no starter {name!r}. Use one of: {', '.join(STARTERS)}.")
    digest = xxhash.xxh3_64()
    for source in _packaged_files(name):
        digest.update(source.read_bytes())
    write = _write_tiny if name == TINY_STARTER else _write_starter

    def unpack(folder: Path) -> None:
        write(PACKAGED, folder)
        shutil.copyfile(PACKAGED / CARD, folder / CARD)

    return str(made_once(cache_folder(name) / digest.hexdigest(), unpack))


def located(name: str) -> str:
    """Turn a starter's name into its folder. A user's own folder of that name needs its path: `./starter`."""
    return starter_path(name) if name in STARTERS else name


def _packaged_files(name: str) -> list[Path]:
    weights = (
        sorted(TINY.glob("[!.]*")) if name == TINY_STARTER else [PACKAGED / SETTINGS, PACKAGED / WEIGHTS]
    )
    return [PACKAGED / CARD, PACKAGED / CLEANING, PACKAGED / VOCABULARY, *weights]


def _write_starter(packaged: Path, folder: Path) -> None:
    from .starter_weights import merged

    logger.info("Setting up the starter model. This downloads its encoder of 470 MB, once.")
    merged(packaged).save_pretrained(folder)


def _write_tiny(packaged: Path, folder: Path) -> None:
    """Write the files that `save_pretrained` would, without torch."""
    tiny = packaged / TINY.name
    tensors = load_file(tiny / TINY_LAYERS)
    steps = tensors.pop(WORDS + STEPS)
    tensors[WORDS] = np.fromfile(tiny / TINY_WORDS, np.int8).reshape(len(steps), -1) * steps
    (folder / "model.safetensors").write_bytes(save(tensors, {"format": "pt"}))
    (folder / "tokenizer.json").write_text(tokenizer_json(packaged), encoding="utf-8")
    for file in [*(tiny / name for name in TINY_CONFIGS), *MODEL_CODE.glob("[!_]*.py")]:
        shutil.copyfile(file, folder / file.name)
