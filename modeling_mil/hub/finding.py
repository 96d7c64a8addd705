"""Finding a model's files by its name, with plain errors."""

import importlib.util
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants

from ..errors import InputError, causes, is_disk_full
from ..model.errors import ModelError
from ..model.settings import MODEL_TYPE

STARTER = "starter"
CONFIG = "config.json"
MODEL_CODE = Path(__file__).parents[1] / "model"
# A list of what is the model, and not of what is not: its folder may hold pickles or users' messages.
MODEL_FILES = (
    *("README.md", CONFIG, "processor_config.json", "model*.safetensors", "model*.index.json"),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model"),
    *(path.name for path in MODEL_CODE.glob("*.py")),
)


def cache_folder(kind: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "modeling_mil", kind)


def model_files(folder: Path) -> list[Path]:
    return sorted({path for pattern in MODEL_FILES for path in folder.glob(pattern)})


def checkpoint_folder(name: str) -> tuple[Path, dict[str, Any]]:
    """The folder of a trained model, downloaded if `name` is a Hub id, and its config."""
    with plain_errors(name):
        if Path(name).exists():
            config_file = Path(name, CONFIG)
        else:
            config_file = Path(huggingface_hub.hf_hub_download(name, CONFIG))
        config = json.loads(config_file.read_bytes()) if config_file.is_file() else {}
        if config.get("model_type") != MODEL_TYPE:
            raise InputError(f"{name} is not a trained model. Give the --output_dir of `mil train`.")
        if not Path(name).exists():
            wanted = [pattern for pattern in MODEL_FILES if not pattern.endswith((".py", ".md"))]
            huggingface_hub.snapshot_download(name, revision=config_file.parent.name, allow_patterns=wanted)
    return config_file.parent, config


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    """The libraries' errors share no class: `tokenizers` raises a bare `Exception`."""
    try:
        yield
    except (InputError, ModelError, MemoryError):
        raise
    except Exception as error:
        if is_disk_full(error):
            raise
        folder, reason = Path(name), str(causes(error)[0]).partition("\n")[0] or type(error).__name__
        if folder.is_relative_to(cache_folder("")):
            cure = f"The cached copy is damaged. Delete {folder}, and it will be made again."
        elif folder.exists():
            cure = "A file in that folder is missing or damaged. Copy the model again."
        else:
            cure = "Check the path or the Hub id, and the connection. With no network, give a model's folder."
        raise InputError(
            f"Could not load or download the model {name} ({reason.rstrip('.')}). {cure}"
        ) from error


def import_fusion_file(path: str | None) -> None:
    """Run a user's file, so that it registers its heads."""
    if path is None:
        return
    spec = importlib.util.spec_from_file_location(f"mil_fusion_{Path(path).stem}", path)
    if spec is None or spec.loader is None or not Path(path).is_file():
        raise InputError(f"There is no Python file {path}. Check --fusion_file.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
