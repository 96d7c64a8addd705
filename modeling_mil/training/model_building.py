"""The model that the flags name: first as a config for the recipe, then built to that recipe."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from transformers import AutoConfig, PreTrainedConfig, PreTrainedModel

from ..errors import InputError
from ..hub.files import plain_errors
from ..hub.loading import load_model, stored_config
from ..model.classifiers import classifier_settings
from ..model.configuration import MultiInstanceConfig, was_trained
from ..model.modeling import BertForMultiInstanceClassification
from ..model.settings import CLASSIFIER, DEFAULT_FUSION, MODEL_TYPE, is_stock_classifier
from ..model.unpadded import FAMILIES, has_unpadded_path
from .recipe import Recipe, Start
from .run_arguments import NO_ENCODER, ModelArguments

# They pass from the flags to the config as they are. The recipe has the rest.
PLAIN_FLAGS = ("window", "tokens_per_pass", "unpadded", "consistent_flags")


def describe_start(name: str, flags: ModelArguments) -> Start:
    """Describe the model that a run begins with. That reads a config, and no weights."""
    stored = {} if name == NO_ENCODER else stored_config(name)
    is_ours = stored.get("model_type") == MODEL_TYPE
    if is_ours:
        config = MultiInstanceConfig(**stored)
        config.is_trained = was_trained(stored)
        if flags.corpus_features and set(flags.corpus_features) != set(config.corpus_features):
            raise InputError(
                f"{name} keeps the corpus features that it was trained with. Leave the flag out."
            )
        if config.prefers_onnx:  # the starter scores by its worst message, and learns better by noisy-or
            config.fusion = DEFAULT_FUSION
    elif name == NO_ENCODER:
        config = MultiInstanceConfig(corpus_features=flags.corpus_features or ["tfidf"])
    else:
        with plain_errors(name):
            encoder = AutoConfig.from_pretrained(name)
        public_name = None if Path(name).exists() else name
        config = MultiInstanceConfig(encoder, public_name, corpus_features=flags.corpus_features)
        if is_stock_classifier(stored) and not flags.pooling:
            classifier_settings(
                name, encoder, flags.offensive_label or ()
            )  # so that it refuses before any work
            config.update({"pooling": CLASSIFIER, "is_trained": True, "has_seen_instance_labels": True})
    config.fusion = flags.fusion or config.fusion
    config.pooling = flags.pooling or config.pooling
    config.fusion_settings |= _as_dict(flags.fusion_settings or {})
    if flags.encoder_layers is not None:
        _set_depth(config.encoder_config, flags.encoder_layers)
    return Start(config, not (is_ours or flags.pooling), not is_ours and flags.encoder_layers is None)


def build_model(
    name: str, flags: ModelArguments, recipe: Recipe, corpus: Iterable[str]
) -> BertForMultiInstanceClassification:
    """Load the model, and shape it as the recipe says."""
    settings = {key: value for key in PLAIN_FLAGS if (value := getattr(flags, key)) is not None}
    settings |= {key: getattr(recipe, key) for key in ("fusion", "fusion_settings", "pooling")}
    if name == NO_ENCODER:
        return BertForMultiInstanceClassification.without_encoder(
            corpus, corpus_features=recipe.corpus_features, **settings
        )
    # No loss reaches the categories, so they would go wrong as the encoder moves.
    settings |= {"category_thresholds": {}, "reasons": [], "offensive_labels": flags.offensive_label}
    if stored_config(name).get("model_type") == MODEL_TYPE:
        model = load_model(name, **settings)
    else:
        model = load_model(name, corpus=corpus, corpus_features=recipe.corpus_features, **settings)
    if model.encoder is not None and recipe.encoder_layers != model.encoder.config.num_hidden_layers:
        _keep_layers(model.encoder, recipe.encoder_layers)
        model.config.encoder_config = model.encoder.config
    return model


def _keep_layers(encoder: PreTrainedModel, count: int) -> None:
    layers: Any = encoder.base_model.get_submodule(FAMILIES[encoder.config.model_type].layers)
    del layers[count:]
    _set_depth(encoder.config, count)


def _set_depth(config: PreTrainedConfig | None, count: int) -> None:
    if config is None or not has_unpadded_path(config):
        raise InputError(f"--encoder_layers works only with these encoders: {', '.join(FAMILIES)}.")
    if not 1 <= count <= config.num_hidden_layers:
        raise InputError(f"--encoder_layers is from 1 to {config.num_hidden_layers} for this encoder.")
    config.num_hidden_layers = count
    if kinds := getattr(config, "layer_types", None):
        config.layer_types = kinds[:count]


def _as_dict(settings: dict[str, Any] | str) -> dict[str, Any]:
    try:
        parsed = json.loads(settings) if isinstance(settings, str) else settings
    except json.JSONDecodeError:
        parsed = None
    if not isinstance(parsed, dict):
        raise InputError(f"""--fusion_settings must be a JSON object like '{{"lam": 0.9}}', not {settings}""")
    return parsed
