"""The fast path: an encoder's own layers, run on real tokens only.

All tokens go through each linear layer as one `[tokens, width]` matrix. With first-token pooling,
the last layer computes only the first tokens.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from .dropout import drop
from .packed_attention import PackedTexts
from .pooling import pool
from .settings import CLASSIFIER

Module = Any  # each family names its parts in its own way


class Family(NamedTuple):
    """How to run one family of encoders without padding."""

    embed: Callable[[Module, Tensor, Tensor], Tensor]
    layers: str
    run_layer: Callable[[Module, Module, Tensor, PackedTexts, bool], Tensor]
    classify: Callable[[Module, Tensor], Tensor]  # a stock classifier's head, on the pooled vectors


def has_unpadded_path(config: Any) -> bool:
    """Say whether an encoder is of a family that the fast path knows."""
    return config.model_type in FAMILIES and not getattr(config, "is_decoder", False)


def encode_unpadded(encoder: Module, tokens: Tensor, lengths: list[int], pooling: str) -> Tensor:
    """Encode texts that lie end to end, `[tokens]`, to one vector each, `[texts, width]`."""
    return run_layers(encoder, tokens, PackedTexts(lengths, tokens.device), pooling)


def run_layers(encoder: Module, tokens: Tensor, texts: Any, pooling: str) -> Tensor:
    """Encode and pool packed texts.

    `texts` is a `PackedTexts`, or what stands in for one in an exported graph.
    """
    if pooling == CLASSIFIER:
        token_pooling = "mean" if getattr(encoder.config, "classifier_pooling", None) == "mean" else "first"
        pooled = run_layers(encoder.base_model, tokens, texts, token_pooling)
        return FAMILIES[encoder.config.model_type].classify(encoder, pooled)
    hidden = token_states(encoder, tokens, texts, first_only=pooling == "first")
    return hidden if pooling == "first" else pool(encoder, hidden, texts.mean, pooling)


def token_states(encoder: Module, tokens: Tensor, texts: Any, first_only: bool = False) -> Tensor:
    """Give the last layer's vectors, `[tokens, width]`, or with `first_only` one for each text."""
    family = FAMILIES[encoder.config.model_type]
    hidden = family.embed(encoder, tokens[None], texts.positions[None])[0]
    layers = encoder.get_submodule(family.layers)
    recompute = encoder.training and encoder.is_activation_checkpointing
    for layer in layers:
        inputs = (encoder, layer, hidden, texts, first_only and layer is layers[-1])
        if recompute:
            hidden = checkpoint(family.run_layer, *inputs, use_reentrant=False)
        else:
            hidden = family.run_layer(*inputs)
    return hidden


def _embed_bert(encoder: Module, tokens: Tensor, positions: Tensor) -> Tensor:
    # RoBERTa counts its positions from just after its pad index.
    first = getattr(encoder.embeddings, "padding_idx", -1) + 1
    types = torch.zeros_like(tokens)
    return encoder.embeddings(input_ids=tokens, position_ids=positions + first, token_type_ids=types)


def _embed_distilbert(encoder: Module, tokens: Tensor, positions: Tensor) -> Tensor:
    return encoder.embeddings(input_ids=tokens, position_ids=positions)


def _embed_modernbert(encoder: Module, tokens: Tensor, positions: Tensor) -> Tensor:
    return encoder.embeddings(input_ids=tokens)


def _heads(encoder: Module, projected: Tensor) -> Tensor:
    return projected.unflatten(1, (encoder.config.num_attention_heads, -1))


def _bert_layer(
    encoder: Module, layer: Module, hidden: Tensor, texts: PackedTexts, first_only: bool
) -> Tensor:
    attention = layer.attention.self
    kept = hidden[texts.starts] if first_only else hidden
    context = texts.attend(
        _heads(encoder, attention.query(kept)),
        _heads(encoder, attention.key(hidden)),
        _heads(encoder, attention.value(hidden)),
        attention.dropout.p * layer.training,
    )
    attended = _bert_output(layer.attention.output, context, kept)
    return _bert_output(layer.output, layer.intermediate(attended), attended)


def _bert_output(output: Module, hidden: Tensor, residual: Tensor) -> Tensor:
    return output.LayerNorm(drop(output.dense(hidden), output.dropout.p * output.training) + residual)


def _distilbert_layer(
    encoder: Module, layer: Module, hidden: Tensor, texts: PackedTexts, first_only: bool
) -> Tensor:
    attention = layer.attention
    kept = hidden[texts.starts] if first_only else hidden
    context = texts.attend(
        _heads(encoder, attention.q_lin(kept)),
        _heads(encoder, attention.k_lin(hidden)),
        _heads(encoder, attention.v_lin(hidden)),
        attention.dropout.p * layer.training,
    )
    attended = layer.sa_layer_norm(attention.out_lin(context) + kept)
    return layer.output_layer_norm(layer.ffn.ff_chunk(attended) + attended)


def _modernbert_layer(
    encoder: Module, layer: Module, hidden: Tensor, texts: PackedTexts, first_only: bool
) -> Tensor:
    attention = layer.attn
    projected = attention.Wqkv(layer.attn_norm(hidden)).chunk(3, dim=1)
    query, key, value = (_heads(encoder, part) for part in projected)
    cos, sin = encoder.rotary_emb(hidden, texts.positions[None], layer.attention_type)
    query = _rotate(query, cos, sin)
    key = _rotate(key, cos, sin)
    if first_only:
        query = query[texts.starts]
        hidden = hidden[texts.starts]
    reach = encoder.config.sliding_window if layer.attention_type == "sliding_attention" else None
    context = texts.attend(query, key, value, attention.attention_dropout * layer.training, reach)
    hidden = hidden + attention.out_drop(attention.Wo(context))
    hidden = hidden + layer.mlp(layer.mlp_norm(hidden))
    return encoder.final_norm(hidden) if layer is encoder.layers[-1] else hidden


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary positions. `cos` and `sin` are `[1, tokens, head width]`."""
    first, second = heads.chunk(2, dim=-1)
    turned = torch.cat([-second, first], dim=-1)
    return (heads * cos[0, :, None] + turned * sin[0, :, None]).to(heads.dtype)


def _classify_bert(model: Module, pooled: Tensor) -> Tensor:
    return model.classifier(model.dropout(model.bert.pooler(pooled[:, None])))


def _classify_roberta(model: Module, pooled: Tensor) -> Tensor:
    return model.classifier(pooled[:, None])


def _classify_distilbert(model: Module, pooled: Tensor) -> Tensor:
    return model.classifier(model.dropout(model.pre_classifier(pooled).relu()))


def _classify_modernbert(model: Module, pooled: Tensor) -> Tensor:
    return model.classifier(model.drop(model.head(pooled)))


_ROBERTA = Family(_embed_bert, "encoder.layer", _bert_layer, _classify_roberta)
FAMILIES = {
    "bert": Family(_embed_bert, "encoder.layer", _bert_layer, _classify_bert),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "distilbert": Family(_embed_distilbert, "transformer.layer", _distilbert_layer, _classify_distilbert),
    "modernbert": Family(_embed_modernbert, "layers", _modernbert_layer, _classify_modernbert),
}
