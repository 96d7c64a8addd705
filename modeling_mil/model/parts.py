"""Loading a model's encoder, tokenizer and processor, and making sure that they arrived."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging

from .configuration import MultiInstanceConfig
from .corpus_features import feature_width
from .errors import ModelError
from .processing import MultiInstanceProcessor


def load_encoder(name: str, **hub_arguments: Any) -> PreTrainedModel:
    hub_arguments.setdefault("dtype", torch.float32)
    # The load report lists unused pretraining heads. What matters in it is checked below.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        encoder, report = AutoModel.from_pretrained(
            name, output_loading_info=True, ignore_mismatched_sizes=True, **hub_arguments
        )
    finally:
        logging.set_verbosity(verbosity)
    absent = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    if absent := sorted(key for key in absent if not key.startswith("pooler.")):
        raise ModelError(
            f"{len(absent)} weights of the encoder {name} did not load, such as {absent[0]}. Its "
            "weights don't match its config.json: download it again, or choose another encoder."
        )
    # A local path is nobody else's business, and the config may be published.
    encoder.config.name_or_path = "" if Path(name).exists() else name
    return encoder


def load_tokenizer(name: str, encoder_config: PreTrainedConfig, **hub_arguments: Any) -> Any:
    """None where the files are absent, for which transformers makes up one that knows no word."""
    tokenizer = AutoTokenizer.from_pretrained(name, config=encoder_config, **hub_arguments)
    return tokenizer if len(tokenizer) > len(tokenizer.all_special_tokens) else None


def load_processor(
    name: str, config: MultiInstanceConfig, **hub_arguments: Any
) -> MultiInstanceProcessor | None:
    tokenizer = load_tokenizer(name, config.encoder_config or PreTrainedConfig(), **hub_arguments)
    features = {}
    if config.feature_width:
        features = MultiInstanceProcessor.get_processor_dict(name, **hub_arguments)[0].get(
            "corpus_features", {}
        )
        if feature_width(features) != config.feature_width:
            raise ModelError(f"The corpus features of {name} are missing. Restore its processor_config.json.")
    return None if tokenizer is None else MultiInstanceProcessor(tokenizer, features)
