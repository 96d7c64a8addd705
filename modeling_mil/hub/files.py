"""A model's files: their names, our folders in the Hugging Face cache, and plain errors when one fails."""

import importlib.util
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from ..atomic import staged
from ..errors import InputError, causes, is_disk_full, is_out_of_memory
from ..model.errors import ModelError

STARTERS = STARTER, TINY_STARTER = "starter", "starter-tiny"
OFFENSIVE_LABEL_HELP = "A stock classifier's label that counts as offence. Repeat it for more."
CONFIG = "config.json"
# The files of an export.
MANIFEST = "export.json"
GRAPH = "encoder.onnx"
HEAD = "head.safetensors"
MODEL_CODE = Path(__file__).parents[1] / "model"
# A list of what is the model, and not of what is not: its folder may hold pickles or users' messages.
MODEL_FILES = (
    *("README.md", CONFIG, "processor_config.json", "model*.safetensors", "model*.index.json"),
    *(MANIFEST, GRAPH, HEAD),
    *("tokenizer*.json", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model"),
    *(path.name for path in MODEL_CODE.glob("*.py")),
)
UNUSED_SECONDS = 30 * 86400


def cache_folder(kind: str) -> Path:
    """Give the folder in the Hugging Face cache for one kind of our files."""
    return Path(constants.HF_ASSETS_CACHE, "modeling_mil", kind)


def model_files(folder: Path) -> list[Path]:
    """List the files in a folder that belong to a model."""
    return sorted({path for pattern in MODEL_FILES for path in folder.glob(pattern)})


def not_a_model(name: str) -> InputError:
    """Give the error for a name that holds no trained model."""
    if Path(name, "adapter_config.json").exists():
        return InputError(
            f"{name} holds a PEFT adapter alone. Save it whole, with "
            "model.merge_and_unload().save_pretrained()."
        )
    return InputError(
        f"{name} is not a trained model. Give the --output_dir of `mil train`, or a sequence classifier."
    )


def no_labels_to_choose(name: str) -> InputError:
    """Give the error for --offensive_label on a model that is no stock classifier."""
    return InputError(
        f"{name} is no stock classifier, so it has no labels to choose. Leave out --offensive_label."
    )


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    """Turn any error in loading a model into an `InputError` with a cure.

    The libraries' errors share no class: `tokenizers` raises a bare `Exception`.
    """
    try:
        yield
    except (InputError, ModelError, ModuleNotFoundError):
        raise
    except Exception as error:
        if is_disk_full(error) or is_out_of_memory(error):
            raise
        folder = Path(name)
        reason = str(causes(error)[0]).partition("\n")[0] or type(error).__name__
        statuses = {getattr(getattr(cause, "response", None), "status_code", 0) for cause in causes(error)}
        if folder.is_relative_to(cache_folder("")):
            cure = f"The cached copy is damaged. Delete {folder}, and it will be made again."
        elif folder.exists():
            cure = "A file in that folder is missing or damaged. Copy the model again."
        elif constants.HF_HUB_OFFLINE:
            cure = (
                "It is not in the cache, and HF_HUB_OFFLINE forbids a download. Unset that, or give a folder."
            )
        elif statuses & {401, 403, 404}:
            cure = (
                "Check the path or the Hub id. If the repo is private or gated, sign in with `hf auth "
                "login`, or set HF_TOKEN."
            )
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


def made_once(folder: Path, write: Callable[[Path], None]) -> Path:
    """Give `folder`, having `write` fill it first if it is not there. Other processes wait for that."""
    if folder.exists():  # a whole cache needs no lock, and so may be read-only
        with suppress(OSError):
            os.utime(folder)
        return folder
    try:
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                with staged(folder) as draft:
                    draft.mkdir()
                    write(draft)
    except OSError as error:
        if is_disk_full(error):
            raise
        raise InputError(
            f"Can't write the model in {folder.parent} ({error.strerror}). Set HF_HOME to a folder that can "
            "be written."
        ) from error
    return folder


def remove_unused(cache: Path) -> None:
    """Remove what nothing has loaded for a month. It can all be made again."""
    for path in cache.glob("[!.]*"):
        with suppress(OSError):  # another process may be at it too
            if path.suffix != ".lock" and time.time() - path.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
