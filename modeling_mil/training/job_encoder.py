"""How much of the encoder a run keeps, and how it pools."""

from typing import Any

from ..errors import InputError
from ..model.pooling import add_token_attention
from ..model.unpadded import FAMILIES, has_unpadded_path
from ..notes import note
from .job_arguments import ModelArguments

FROZEN_DEPTH = 2 / 3  # frozen, MiniLM's fourth layer of six tells most about witnesses, and its last little


def shape_encoder(model: Any, model_args: ModelArguments, is_fitted_first: bool) -> None:
    """Apply `--encoder_layers`, and where flags are silent, what suits a head fitted on frozen vectors."""
    encoder, layers = model.encoder, model_args.encoder_layers
    can_be_cut = encoder is not None and has_unpadded_path(encoder.config)
    if is_fitted_first and model_args.pooling is None:
        model.config.pooling = "attention"
        add_token_attention(encoder, encoder.config.hidden_size)
        encoder.to(model.device)
    if is_fitted_first and layers is None and can_be_cut:
        layers = round(FROZEN_DEPTH * encoder.config.num_hidden_layers)
    if layers is None:
        return
    if not can_be_cut:
        raise InputError(f"--encoder_layers works only with these encoders: {', '.join(FAMILIES)}.")
    _keep_layers(encoder, layers)
    model.config.encoder_config = encoder.config


def _keep_layers(encoder: Any, count: int) -> None:
    config = encoder.config
    if not 1 <= count <= config.num_hidden_layers:
        raise InputError(f"--encoder_layers is from 1 to {config.num_hidden_layers} for this encoder.")
    note(f"It keeps {count} of the encoder's {config.num_hidden_layers} layers.")
    del encoder.get_submodule(FAMILIES[config.model_type].layers)[count:]
    config.num_hidden_layers = count
    if kinds := getattr(config, "layer_types", None):
        config.layer_types = kinds[:count]
