"""Loading a model that a user named, with plain errors."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub.utils import httpx
from safetensors import SafetensorError
from transformers import PreTrainedConfig

from ..errors import InputError
from ..model.configuration import MultiInstanceConfig
from ..model.errors import ModelError
from ..model.modeling import BertForMultiInstanceClassification
from .starter import STARTER, starter_path


def load_model(name: str, trained: bool = False, **settings: Any) -> BertForMultiInstanceClassification:
    """With `trained`, refuse a bare encoder, whose new head would give noise."""
    with plain_errors(name):
        place = _located(name)
        if trained and not trained_settings(place):
            raise InputError(f"{name} is not a trained model. Give the --output_dir of `mil train`.")
        return BertForMultiInstanceClassification.from_pretrained(place, **settings)


def trained_settings(name: str) -> dict[str, Any]:
    """The config of a checkpoint of ours, and nothing for a bare encoder."""
    with plain_errors(name):
        stored, _ = PreTrainedConfig.get_config_dict(_located(name))
    return stored if stored.get("model_type") == MultiInstanceConfig.model_type else {}


def _located(name: str) -> str:
    """A folder of the user's that is called `starter` needs its path: `./starter`."""
    return starter_path() if name == STARTER else name


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, ModelError):
        raise
    except (OSError, ValueError, SafetensorError, httpx.HTTPError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"Could not load or download the model {name} ({reason}) Check the path or the Hub id, and the "
            "connection. With no network, give a folder that holds the model."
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
