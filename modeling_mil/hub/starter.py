"""The two models that ship in the package, and unpacking them into the cache as ordinary checkpoints."""

import json
import logging
import lzma
import shutil
from pathlib import Path

import numpy as np
import xxhash
from safetensors.numpy import load_file, save

from ..errors import InputError
from .cache import made_once
from .finding import CONFIG, MODEL_CODE, STARTER, STARTERS, TINY_STARTER, cache_folder

logger = logging.getLogger(__name__)
PACKAGED = Path(__file__).parents[1] / STARTER
SETTINGS = "settings.json"
WEIGHTS = "adapter.safetensors"
CARD = "README.md"
CLEANING = "cleaning.json"
VOCABULARY = "vocabulary.json.xz"
# The tiny starter's folder is an int8 export, so that its first use compiles nothing. Its graph and its
# checkpoint read their word vectors from the same file.
TINY = PACKAGED / "tiny"
TINY_WORDS = "words.int8"
TINY_LAYERS = "layers.safetensors"
TINY_CONFIGS = (CONFIG, "processor_config.json", "tokenizer_config.json")
WORDS = "encoder.embeddings.word_embeddings.weight"
STEPS = ".steps"


def starter_path(name: str = STARTER) -> str:
    """Give the folder of `"starter"` or `"starter-tiny"`, unpacking it into the cache on first use.

    `"starter"` downloads its encoder then. Each release has its own folder, and none is ever removed.
    """
    if name not in STARTERS:
        raise InputError(f"There is no starter {name!r}. Use one of: {', '.join(STARTERS)}.")
    digest = xxhash.xxh3_64()
    for source in _packaged_files(name):
        digest.update(source.read_bytes())
    write = write_tiny if name == TINY_STARTER else _write_starter

    def unpack(folder: Path) -> None:
        write(PACKAGED, folder)
        shutil.copyfile(PACKAGED / CARD, folder / CARD)

    return str(made_once(cache_folder(name) / digest.hexdigest(), unpack))


def located(name: str) -> str:
    """Turn a starter's name into its folder. A user's own folder of that name needs its path: `./starter`."""
    return starter_path(name) if name in STARTERS else name


def tokenizer_json(packaged: Path) -> str:
    """Join the vocabulary and the cleaning into the `tokenizer.json` that both starters have."""
    parts = json.loads(lzma.decompress((packaged / VOCABULARY).read_bytes()))
    parts["normalizer"] = json.loads((packaged / CLEANING).read_bytes())
    return json.dumps(parts, ensure_ascii=False)


def _packaged_files(name: str) -> list[Path]:
    weights = (
        sorted(TINY.glob("[!.]*")) if name == TINY_STARTER else [PACKAGED / SETTINGS, PACKAGED / WEIGHTS]
    )
    return [PACKAGED / CARD, PACKAGED / CLEANING, PACKAGED / VOCABULARY, *weights]


def _write_starter(packaged: Path, folder: Path) -> None:
    from .starter_weights import merged

    logger.info("Setting up the starter model. This downloads its encoder of 470 MB, once.")
    merged(packaged).save_pretrained(folder)


def write_tiny(packaged: Path, folder: Path) -> None:
    """Write the files that `save_pretrained` would, without torch."""
    tiny = packaged / TINY.name
    tensors = load_file(tiny / TINY_LAYERS)
    steps = tensors.pop(WORDS + STEPS)
    tensors[WORDS] = np.fromfile(tiny / TINY_WORDS, np.int8).reshape(len(steps), -1) * steps
    (folder / "model.safetensors").write_bytes(save(tensors, {"format": "pt"}))
    (folder / "tokenizer.json").write_text(tokenizer_json(packaged), encoding="utf-8")
    for file in [*(tiny / name for name in TINY_CONFIGS), *MODEL_CODE.glob("[!_]*.py")]:
        shutil.copyfile(file, folder / file.name)
