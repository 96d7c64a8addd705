"""From any name of a model to the folder of a checkpoint or an export of ours."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub
import xxhash

from ..model.errors import only_pickles
from ..model.settings import FORMAT_VERSION, MODEL_TYPE, is_stock_classifier
from .files import (
    CONFIG,
    MANIFEST,
    MODEL_FILES,
    STARTERS,
    cache_folder,
    made_once,
    model_files,
    no_labels_to_choose,
    plain_errors,
    remove_unused,
)
from .starter import starter_path

logger = logging.getLogger(__name__)
DOWNLOADED = [pattern for pattern in MODEL_FILES if not pattern.endswith((".py", ".md"))]


def resolve(name: str, offensive_labels: Sequence[str] = ()) -> Path:
    """Give the model's folder. A Hub id is downloaded, and a stock classifier is converted into the cache."""
    folder = Path(starter_path(name)) if name in STARTERS else _described(name)
    is_classifier = _holds_a_classifier(folder, name)
    if offensive_labels and not is_classifier:
        raise no_labels_to_choose(name)
    is_ours = any(MODEL_TYPE.encode() in file.read_bytes() for file in _descriptions(folder))
    if (is_classifier or is_ours) and name not in STARTERS and not Path(name).exists():
        with plain_errors(name):
            huggingface_hub.snapshot_download(name, revision=folder.name, allow_patterns=DOWNLOADED)
    return _converted(name, folder, offensive_labels) if is_classifier else folder


def names_a_classifier(name: str) -> bool:
    """Say whether the name is that of a stock classifier. No weights are downloaded."""
    return name not in STARTERS and _holds_a_classifier(_described(name), name)


def _described(name: str) -> Path:
    """Fetch a Hub model's description first, so that the weights of one that we can't use are not fetched."""
    if Path(name).exists():
        return Path(name)
    with plain_errors(name):
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=[CONFIG, MANIFEST]))


def _descriptions(folder: Path) -> list[Path]:
    return [file for file in (folder / CONFIG, folder / MANIFEST) if file.is_file()]


def _holds_a_classifier(folder: Path, name: str) -> bool:
    with plain_errors(name):
        return (folder / CONFIG).is_file() and is_stock_classifier(json.loads((folder / CONFIG).read_bytes()))


def _converted(name: str, source: Path, offensive_labels: Sequence[str]) -> Path:
    files = model_files(source)
    if not any(file.suffix == ".safetensors" for file in files):
        raise only_pickles(name)
    # By the files' sizes and times, since reading the weights for a hash would slow every start.
    stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    key = xxhash.xxh3_64_hexdigest(ascii([FORMAT_VERSION, sorted(offensive_labels), stamps]).encode())

    def convert(folder: Path) -> None:
        from .loading import load_model

        model = load_model(name, offensive_labels=sorted(offensive_labels))
        logger.info(
            "Converting %s, once. Its score is that of %s.", name, ", ".join(model.config.offensive_labels)
        )
        model.save_pretrained(folder)
        remove_unused(cache_folder("converted"))

    return made_once(cache_folder("converted") / key, convert)
