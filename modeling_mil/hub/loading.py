"""Loading the torch model that a user named."""

from typing import Any

from transformers import PreTrainedConfig

from ..model.modeling import BertForMultiInstanceClassification
from ..model.settings import MODEL_TYPE, is_stock_classifier
from .files import no_labels_to_choose, not_a_model, plain_errors
from .starter import located


def load_model(name: str, trained: bool = False, **settings: Any) -> BertForMultiInstanceClassification:
    """Load a model in torch, by its name.

    With `trained`, refuse a bare encoder, whose new head would give noise.
    """
    stored = stored_config(name)
    if trained and stored.get("model_type") != MODEL_TYPE and not is_stock_classifier(stored):
        raise not_a_model(name)
    if not settings.get("offensive_labels"):
        settings.pop("offensive_labels", None)
    elif not is_stock_classifier(stored):
        raise no_labels_to_choose(name)
    with plain_errors(place := located(name)):
        return BertForMultiInstanceClassification.from_pretrained(place, **settings)


def stored_config(name: str) -> dict[str, Any]:
    """Read the config of a checkpoint of ours, or of a bare encoder."""
    with plain_errors(place := located(name)):
        return PreTrainedConfig.get_config_dict(place)[0]
