"""Where the raw data comes from, and fetching it."""

import os
from pathlib import Path
from typing import NamedTuple

import datasets
import pooch

from .errors import SourceError


class Source(NamedTuple):
    """Where a raw file is downloaded from, and the hash that it must have."""

    url: str  # of the folder, pinned to a commit
    sha256: dict[str, str]


RETRIES = 3  # with growing pauses
_GITHUB = "https://raw.githubusercontent.com"
SOURCES = {
    "olid": Source(
        f"{_GITHUB}/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07",
        {
            "olid-training-v1.0.tsv": "907e186e75876f1a77aeff72c97c988bdcd533493926567f7206da6f82f45ae9",
            "testset-levela.tsv": "6ba3269424e3373fc8bb9fc05c884a4545c7699c8a1386bbf5b282478af238a9",
            "testset-levelb.tsv": "7167f57e53b72659aebbb35aa2387174c5f64bd47cf3073742d7b0a5c731fd9b",
            "labels-levelb.csv": "aba4e0734de45c741020cae84f4496c29bc78efcf3f89aecd358baf2a22dda6f",
            "labels-levela.csv": "81e61a1d5eff67b048d8ae3fd8b5a6bcc7259c7e05a2ddfd1ca62d77f3e48626",
        },
    ),
    "srq": Source(
        f"{_GITHUB}/jakeyap/Stance_Dataset_CMU/dee0b7e8c37088403cd56059a24fe154bc01e9de/data",
        {"stance_dataset.json": "8ad5d765593a207f5795e62b199377db1fca500d97be004cf3161e226cd45ef0"},
    ),
    "lol_tribunal": Source(
        f"{_GITHUB}/irdin-pekaric/esorics26_toxicity/66929d13e455d529f99feee2819374a60ecd6ad9"
        "/model_creation/1_dataset",
        {
            "2_16000_chatlogs_english_only.csv": (
                "08eac45e87f5d2e0eadfdb803da52f9148cc0829602f1551ac7fc0642c0ce256"
            )
        },
    ),
    "toxichat": Source(
        f"{_GITHUB}/abaheti95/ToxiChat/c1ffebd76596481b26aab35074816641b076f992/data/ToxiChat",
        {
            "train.jsonl": "806da95ba491888626a18c0324e9d6ec906450ba9fef92b54343ebf44e48682a",
            "dev.jsonl": "591742cdf73b9fcae4f555cbccb5d49237b470172dd0fd07a4829cebc0060ace",
            "test.jsonl": "13e67afb0806b1865d446ea3d730578d750d9be4127fdd872ef7cc903b52f9bb",
        },
    ),
}


def find_source(name: str, file: str, data_dir: str | None = None) -> Path:
    """Find a checked raw file: from `data_dir`, `$MIL_DATA_DIR/<name>/`, the cache, or a download."""
    cached = Path(datasets.config.HF_CACHE_HOME, "modeling-mil", name, file)
    for path in [*(folder / file for folder in source_folders(name, data_dir)), cached]:
        if path.is_file():
            _check(path, name, file)
            return path
    _download(name, file, cached)
    return cached


def source_folders(name: str, data_dir: str | None) -> list[Path]:
    """List the folders in which a user may have put a source's files."""
    folders = []
    if data_dir:
        if not Path(data_dir).is_dir():
            raise SourceError(f"There is no folder {data_dir}. Give the folder of the raw {name} files.")
        folders += [Path(data_dir), Path(data_dir, name)]
    if root := os.environ.get("MIL_DATA_DIR"):
        folders.append(Path(root, name))
    return folders


def _download(name: str, file: str, target: Path) -> None:
    source = SOURCES[name]
    url = f"{source.url}/{file}"
    registry = {file: source.sha256[file]}
    try:
        pooch.create(target.parent, source.url, registry=registry, retry_if_failed=RETRIES).fetch(file)
    except (OSError, ValueError) as error:
        cause = "its content has changed" if isinstance(error, ValueError) else type(error).__name__
        raise SourceError(
            f"Could not download {url} ({cause}). Check the connection, or put {file} in a folder and pass "
            f"it as --data_dir, or put it in $MIL_DATA_DIR/{name}/."
        ) from error


def _check(path: Path, name: str, file: str) -> None:
    expected = SOURCES[name].sha256[file]
    found = pooch.file_hash(str(path))
    if found != expected:
        raise SourceError(
            f"{path} has sha256 {found}, not {expected}. Put an unchanged copy of "
            f"{SOURCES[name].url}/{file} in its place, or in the folder given as --data_dir."
        )
