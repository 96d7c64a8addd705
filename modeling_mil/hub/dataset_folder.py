"""Built datasets, as folders that `load_dataset` reads."""

import hashlib
import tempfile
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import datasets
from huggingface_hub import metadata_load

from ..atomic import staged
from ..errors import InputError
from ..notes import note
from .dataset_card import FORMAT_VERSION, MARKER, dataset_card

BUILDERS = {"olid_bags": "OlidBags", "olid": "Olid", "toxichat": "ToxiChat", "minor": "Minor"}


def build_dataset(
    name: str, folder: Path, provenance: Mapping[str, Any] | None = None, **settings: Any
) -> None:
    """Write Parquet files and a card. `settings` go to the builder, and `provenance` to the card."""
    check_replaceable(folder)
    builder_class = getattr(import_module(f"datasets_scripts.{name}"), BUILDERS[name])
    # A new cache each time, since the builder's own takes no notice of changed input files.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache, staged(folder.resolve()) as draft:
        builder = builder_class(cache_dir=cache, **settings)
        builder.download_and_prepare()
        splits = builder.as_dataset(in_memory=True)
        files = {str(split): _write_split(bags, str(split), draft) for split, bags in splits.items()}
        numbers = {key: value for key, value in settings.items() if isinstance(value, int)}
        dataset_card(name, splits, builder.info, files, {**numbers, **(provenance or {})}).save(
            draft / "README.md"
        )
    note(
        f"Built {folder}: " + ", ".join(f"{len(bags):,} {split}" for split, bags in splits.items()) + " bags."
    )


def _write_split(bags: datasets.Dataset, split: str, folder: Path) -> str:
    path = folder / "data" / f"{split}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    bags.to_parquet(path)
    # `load_dataset` caches by file name, so without the hash a rebuilt folder gives the old rows.
    named = path.with_stem(f"{split}-{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}")
    return path.rename(named).relative_to(folder).as_posix()


def built_metadata(folder: Path) -> dict[str, Any] | None:
    """The card's metadata, if `mil build` made this folder."""
    card = folder / "README.md"
    metadata = metadata_load(card) if card.is_file() else None
    return metadata if metadata and MARKER in metadata else None


def dataset_files(folder: Path) -> list[str]:
    metadata = built_metadata(folder)
    return ["README.md", *(file["path"] for file in metadata["configs"][0]["data_files"])] if metadata else []


def check_replaceable(folder: Path) -> None:
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    if folder.is_file() or present - set(dataset_files(folder)):
        raise InputError(f"{folder} holds files that `mil build` did not write. Give another --output_dir.")


def open_dataset(name: str, data_dir: str | None = None, streaming: bool = False) -> Any:
    """`load_dataset`, after building a built-in dataset that is missing."""
    folder = Path(name)
    if name in BUILDERS and not folder.exists():
        if name == "minor":
            raise InputError("There is no folder `minor` here yet. Run `mil build minor` first.")
        build_dataset(name, folder, data_dir=data_dir)
    if (metadata := built_metadata(folder)) and metadata[MARKER]["format_version"] > FORMAT_VERSION:
        raise InputError(f"{name} was built by a later release. Upgrade modeling-mil.")
    try:
        return datasets.load_dataset(name, streaming=streaming)
    except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
        raise InputError(
            f"There is no file or dataset {name!r} that loads ({type(error).__name__}). Give a path, a "
            f"Hub id, or one of: {', '.join(BUILDERS)}."
        ) from error
