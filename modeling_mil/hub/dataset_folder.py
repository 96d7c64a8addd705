"""Built datasets, as folders that `load_dataset` reads."""

import hashlib
import logging
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import datasets
from huggingface_hub import metadata_load
from yaml import YAMLError

from ..atomic import claimed, staged
from ..errors import InputError
from .dataset_card import FORMAT_VERSION, MARKER, Part, dataset_card

logger = logging.getLogger(__name__)
BUILDERS = {
    "olid_bags": "OlidBags",
    "olid": "Olid",
    "toxichat": "ToxiChat",
    "tribunal": "Tribunal",
    "minor": "Minor",
    "solid": "Solid",
}


def build_dataset(
    name: str, folder: Path, provenance: Mapping[str, Any] | None = None, **settings: Any
) -> None:
    """Write Parquet files and a card. `settings` go to the builder, and `provenance` to the card."""
    check_replaceable(folder)
    parts = []
    # A new cache each time, since the builder's own takes no notice of changed input files.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache,
        claimed(folder),
        staged(folder.resolve()) as draft,
    ):
        for config in _builder_class(name).builder_configs or [None]:
            builder = _builder_class(name)(cache_dir=cache, config_name=config, **settings)
            builder.download_and_prepare()
            for split, bags in builder.as_dataset(in_memory=True).items():
                parts.append(
                    Part(config or "default", str(split), _write_split(bags, str(split), draft), bags)
                )
        numbers = {key: value for key, value in settings.items() if isinstance(value, int)}
        dataset_card(name, parts, builder.info, {**numbers, **(provenance or {})}).save(draft / "README.md")
    logger.info(
        f"Built {folder}: " + ", ".join(f"{len(part.bags):,} {part.split}" for part in parts) + " bags."
    )


def _builder_class(name: str) -> Any:
    return getattr(import_module(f"datasets_scripts.{name}"), BUILDERS[name])


def _write_split(bags: datasets.Dataset, split: str, folder: Path) -> str:
    path = folder / "data" / f"{split}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    bags.to_parquet(path)
    # `load_dataset` caches by file name, so without the hash a rebuilt folder gives the old rows.
    named = path.with_stem(f"{split}-{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}")
    return path.rename(named).relative_to(folder).as_posix()


def built_metadata(folder: Path) -> dict[str, Any] | None:
    """Give the card's metadata, if `mil build` made this folder."""
    card = folder / "README.md"
    try:
        metadata = metadata_load(card) if card.is_file() else None
    except (ValueError, YAMLError):  # someone else's card
        return None
    return metadata if metadata and MARKER in metadata else None


def dataset_files(folder: Path) -> list[str]:
    """List the files that `mil build` wrote in a folder."""
    metadata = built_metadata(folder)
    if metadata is None:
        return []
    return ["README.md", *(file["path"] for config in metadata["configs"] for file in config["data_files"])]


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds anything but a dataset that `mil build` wrote."""
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    if folder.is_file() or present - set(dataset_files(folder)):
        raise InputError(f"{folder} holds files that `mil build` did not write. Give another --output_dir.")


def open_dataset(
    name: str,
    data_dir: str | None = None,
    streaming: bool = False,
    config: str | None = None,
    **settings: Any,
) -> Any:
    """Call `load_dataset`, after building a built-in dataset that is missing. `settings` are SOLID's."""
    if name == "solid":  # too large to copy, so it always streams from the user's file
        if config not in (None, *_builder_class(name).builder_configs):
            raise InputError(f"SOLID has no config {config!r}. Use a or b.")
        return _builder_class(name)(
            config_name=config or "a", data_dir=data_dir, **settings
        ).as_streaming_dataset()
    folder = Path(name)
    if name in BUILDERS and not folder.exists():
        if name == "minor":
            raise InputError("There is no folder `minor` here yet. Run `mil build minor` first.")
        build_dataset(name, folder, data_dir=data_dir)
    if (metadata := built_metadata(folder)) and metadata[MARKER]["format_version"] > FORMAT_VERSION:
        raise InputError(f"{name} was built by a later release. Upgrade modeling-mil.")
    try:
        return datasets.load_dataset(name, config, streaming=streaming)
    except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
        asked = f"{name!r} with the config {config!r}" if config else repr(name)
        raise InputError(
            f"There is no file or dataset {asked} that loads ({type(error).__name__}). Give a path, a "
            f"Hub id, or one of: {', '.join(BUILDERS)}."
        ) from error
