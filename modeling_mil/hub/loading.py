"""Loading the torch model that a user named."""

from typing import Any

from transformers import PreTrainedConfig

from ..errors import InputError
from ..model.modeling import BertForMultiInstanceClassification
from ..model.settings import MODEL_TYPE
from .finding import plain_errors
from .starter import located


def load_model(name: str, trained: bool = False, **settings: Any) -> BertForMultiInstanceClassification:
    """With `trained`, refuse a bare encoder, whose new head would give noise."""
    if trained and stored_config(name).get("model_type") != MODEL_TYPE:
        raise InputError(f"{name} is not a trained model. Give the --output_dir of `mil train`.")
    with plain_errors(place := located(name)):
        return BertForMultiInstanceClassification.from_pretrained(place, **settings)


def stored_config(name: str) -> dict[str, Any]:
    """Of a checkpoint of ours, or of a bare encoder."""
    with plain_errors(place := located(name)):
        return PreTrainedConfig.get_config_dict(place)[0]
