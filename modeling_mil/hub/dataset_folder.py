"""A built dataset as a folder that `load_dataset` reads."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

import datasets

from datasets_scripts.olid_bags import OlidBags


def build_dataset(name: str, folder: Path, **settings: Any) -> None:
    with tempfile.TemporaryDirectory() as cache:
        builder = OlidBags(cache_dir=cache, **settings)
        builder.download_and_prepare()
        folder.mkdir()
        for split, bags in builder.as_dataset().items():
            bags.to_parquet(folder / f"{split}.parquet")
