"""Loading a model's encoder, tokenizer and processor, and making sure that they arrived."""

from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.utils import logging

from .classifiers import labels_of
from .configuration import MultiInstanceConfig
from .corpus_features import feature_width
from .errors import ModelError, only_pickles
from .processing import MultiInstanceProcessor


def load_encoder(name: str, **hub_arguments: Any) -> PreTrainedModel:
    """Load a bare encoder, and refuse one whose weights are not all there."""
    encoder, absent = _loaded(AutoModel, name, hub_arguments)
    if absent := [key for key in absent if not key.startswith("pooler.")]:
        raise ModelError(
            f"{len(absent)} weights of the encoder {name} did not load, such as {absent[0]}. Its "
            "weights don't match its config.json: download it again, or choose another encoder."
        )
    return encoder


def load_classifier(name: str, **hub_arguments: Any) -> PreTrainedModel:
    """Load a stock classifier with its trained head. It runs no remote code, and reads no pickle."""
    safely = {"use_safetensors": True, "trust_remote_code": False}
    try:
        classifier, absent = _loaded(AutoModelForSequenceClassification, name, hub_arguments | safely)
    except OSError as error:
        if "safetensors" not in str(error):
            raise
        raise only_pickles(name) from error
    if absent:
        raise ModelError(
            f"{name} has no weights for {absent[0]}, so its scores for "
            f"{', '.join(labels_of(classifier.config))} would be noise. Give a trained classifier, or train "
            f"a new head on its encoder: mil train --model_name_or_path {name} --pooling first"
        )
    if classifier.config.pad_token_id is None:  # a decoder finds each text's end by it
        classifier.config.pad_token_id = classifier.config.eos_token_id
    return classifier


def _loaded(auto_class: Any, name: str, hub_arguments: dict[str, Any]) -> tuple[Any, list[str]]:
    """Give the model, and the names of the weights that its files did not fill."""
    hub_arguments.setdefault("dtype", torch.float32)
    # The load report lists unused pretraining heads. What matters in it is checked by the callers.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        model, report = auto_class.from_pretrained(
            name, output_loading_info=True, ignore_mismatched_sizes=True, **hub_arguments
        )
    finally:
        logging.set_verbosity(verbosity)
    # A local path is nobody else's business, and the config may be published.
    model.config.name_or_path = "" if Path(name).exists() else name
    return model, sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])


def load_tokenizer(name: str, encoder_config: PreTrainedConfig, **hub_arguments: Any) -> Any:
    """Load a tokenizer. Give None if its files are absent, where transformers makes one up."""
    tokenizer = AutoTokenizer.from_pretrained(
        name, config=encoder_config, trust_remote_code=False, **hub_arguments
    )
    return tokenizer if len(tokenizer) > len(tokenizer.all_special_tokens) else None


def marks_ends(tokenizer: Any) -> bool:
    """Say whether the tokenizer puts a special token at each end of a text."""
    is_special = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
    return bool(is_special[0] and is_special[-1])


def load_processor(
    name: str, config: MultiInstanceConfig, **hub_arguments: Any
) -> MultiInstanceProcessor | None:
    """Load a checkpoint's tokenizer and corpus features, or give None if it has no tokenizer."""
    tokenizer = load_tokenizer(name, config.encoder_config or PreTrainedConfig(), **hub_arguments)
    features = {}
    if config.feature_width:
        features = MultiInstanceProcessor.get_processor_dict(name, **hub_arguments)[0].get(
            "corpus_features", {}
        )
        if feature_width(features) != config.feature_width:
            raise ModelError(f"The corpus features of {name} are missing. Restore its processor_config.json.")
    return None if tokenizer is None else MultiInstanceProcessor(tokenizer, features)
