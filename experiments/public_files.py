"""The public files that the starter trains on and is measured on: from `$MIL_DATA_DIR`, or downloaded."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pooch


@cache
def _registry() -> pooch.Pooch:
    registry = pooch.create(pooch.os_cache("modeling-mil"), base_url="", retry_if_failed=3)
    registry.load_registry(Path(__file__).with_suffix(".txt"))
    return registry


def public_file(name: str) -> Path:
    """`name` is a folder and a file of `public_files.txt`, which pins each one's hash and address."""
    local = Path(os.environ.get("MIL_DATA_DIR", ""), name)
    if local.is_file() and pooch.file_hash(str(local)) == _registry().registry[name]:
        return local
    return Path(_registry().fetch(name))


def files_in(folder: str) -> list[str]:
    """List the public files in a folder."""
    return [name for name in _registry().registry_files if name.startswith(f"{folder}/")]


def table(name: str, **settings: Any) -> pd.DataFrame:
    """Only an empty cell is a gap: "null" and "n/a" are things that people write."""
    settings.setdefault("sep", "\t" if name.endswith(".tsv") else ",")
    return pd.read_csv(public_file(name), keep_default_na=False, na_values=[""], **settings)
