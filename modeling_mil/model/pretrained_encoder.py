"""Loading a bare encoder, and making sure that its weights arrived."""

from typing import Any

from transformers import AutoModel, PreTrainedModel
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
