"""Loading an encoder and its tokenizer, and making sure that they arrived."""

from typing import Any

from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging

from .errors import ModelError


def load_encoder(name: str, **hub_arguments: Any) -> PreTrainedModel:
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
    return encoder


def load_tokenizer(name: str, encoder_config: PreTrainedConfig, **hub_arguments: Any) -> Any:
    """None where the files are absent, for which transformers makes up one that knows no word."""
    tokenizer = AutoTokenizer.from_pretrained(name, config=encoder_config, **hub_arguments)
    return tokenizer if len(tokenizer) > len(tokenizer.all_special_tokens) else None
