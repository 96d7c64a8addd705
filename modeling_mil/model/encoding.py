"""Texts of any number and length to one vector each, in bounded memory."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from .bag_layout import BagLayout
from .configuration import MultiInstanceConfig
from .packed_attention import PackedTexts
from .pooling import pool
from .settings import CLASSIFIER
from .unpadded import encode_unpadded, has_unpadded_path, token_states
from .windows import GPU_PASS, SCORING_PASS, TRAINING_PASS, distinct, split_into_passes, window_places


def encode_windows(encoder: PreTrainedModel, config: MultiInstanceConfig, windows: list[Tensor]) -> Tensor:
    """Encode token ids to `[windows, width]`. Without dropout, a repeated window is encoded once."""
    if encoder.training:
        return _encode_in_passes(encoder, config, windows)
    tokens = iter(torch.cat(windows).tolist())
    _, rows = distinct(tuple(islice(tokens, len(window))) for window in windows)
    firsts = np.unique(rows, return_index=True)[1]
    return _encode_in_passes(encoder, config, [windows[place] for place in firsts])[rows.tolist()]


def split_into_windows(text: Tensor, window: int, marks_ends: bool) -> list[Tensor]:
    """Cut a text's tokens into overlapping windows."""
    if len(text) <= window:
        return [text]
    return [text[list(places)] for places in window_places(len(text), window, marks_ends)]


def top_windows(vectors: Tensor, ranks: Tensor, layout: BagLayout) -> Tensor:
    """Give each text the vector of one of its windows.

    A long text is offensive if any part is, so the window with the highest rank stands for it.
    """
    starts = layout.sizes.cumsum(0) - layout.sizes
    return vectors[starts + layout.pad(ranks[:, None], -torch.inf).argmax(1)[:, 0]]


def join_texts(texts: Sequence[Tensor], marks_ends: bool) -> Tensor:
    """Join the texts into one text: the opening token once, and each text's closing token as a separator."""
    return torch.cat([texts[0], *(text[marks_ends:] for text in texts[1:])])


def sparse_features(columns: Tensor, values: Tensor, lengths: Tensor, real: Tensor, width: int) -> Tensor:
    """Give the processor's corpus features as a sparse `[instances, width]`."""
    used = torch.arange(columns.shape[1], device=columns.device) < lengths.sum(1, keepdim=True)
    places = torch.stack([torch.repeat_interleave(lengths[real]), columns[used]])
    return torch.sparse_coo_tensor(places, values[used], (int(real.sum()), width), check_invariants=True)


def encode_pass(
    encoder: PreTrainedModel, config: MultiInstanceConfig, tokens: Tensor, lengths: list[int]
) -> Tensor:
    """Encode texts that lie end to end, `[tokens]`, to `[texts, width]`."""
    if encode_exported := getattr(encoder, "encode_packed", None):
        return encode_exported(tokens, lengths, "vectors")
    encode = encode_unpadded if is_unpadded(config) else encode_padded
    return encode(encoder, tokens, lengths, config.pooling)


def encode_states(
    encoder: PreTrainedModel, config: MultiInstanceConfig, tokens: Tensor, lengths: list[int]
) -> tuple[Tensor, Tensor]:
    """Give each text's mean vector, and the tokens' vectors that it is the mean of."""
    texts = PackedTexts(lengths, tokens.device)
    if encode_exported := getattr(encoder, "encode_packed", None):
        states = encode_exported(tokens, lengths, "states")
    elif is_unpadded(config):
        states = token_states(encoder, tokens, texts)
    else:
        hidden, real = padded_states(encoder, tokens, lengths)
        states = hidden[real]
    return texts.mean(states), states


def encode_padded(encoder: PreTrainedModel, tokens: Tensor, lengths: list[int], pooling: str) -> Tensor:
    """Run the encoder's own `forward` on padded texts. This is the reference and the fallback."""
    if pooling == CLASSIFIER:
        return encoder(**_padded(encoder, tokens, lengths)).logits
    hidden, real = padded_states(encoder, tokens, lengths)
    if pooling == "first":
        return hidden[:, 0]
    real = real[..., None]
    return pool(encoder, hidden, lambda values: (values * real).sum(1) / real.sum(1), pooling)


def padded_states(encoder: PreTrainedModel, tokens: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
    """Give the last layer's vectors, `[texts, longest, width]`, and which of them are real."""
    inputs = _padded(encoder, tokens, lengths)
    return encoder(**inputs).last_hidden_state, inputs["attention_mask"].bool()


def _padded(encoder: PreTrainedModel, tokens: Tensor, lengths: list[int]) -> dict[str, Tensor]:
    pad = getattr(encoder.config, "pad_token_id", None) or 0
    block = nn.utils.rnn.pad_sequence(list(tokens.split(lengths)), batch_first=True, padding_value=pad)
    real = torch.arange(block.shape[1], device=tokens.device) < tokens.new_tensor(lengths)[:, None]
    return {"input_ids": block, "attention_mask": real.long()}


def is_unpadded(config: MultiInstanceConfig) -> bool:
    """Say whether the encoder takes the fast path."""
    return config.unpadded and has_unpadded_path(config.encoder_config)


def pass_budget(config: MultiInstanceConfig, training: bool, on_gpu: bool) -> int:
    """Give the most tokens to encode at once."""
    if config.tokens_per_pass:
        return config.tokens_per_pass
    if on_gpu:
        return GPU_PASS
    return TRAINING_PASS if training else SCORING_PASS


def _encode_in_passes(encoder: PreTrainedModel, config: MultiInstanceConfig, texts: list[Tensor]) -> Tensor:
    budget = pass_budget(config, encoder.training, texts[0].is_cuda)
    passes = list(split_into_passes(texts, budget, is_unpadded(config)))
    vectors = []
    for piece in passes:
        tokens = torch.cat([texts[index] for index in piece])
        lengths = [len(texts[index]) for index in piece]
        if torch.is_grad_enabled() and piece is not passes[-1]:
            # Keep one pass's activations at a time, and compute the others' again on the way back.
            vectors.append(checkpoint(encode_pass, encoder, config, tokens, lengths, use_reentrant=False))
        else:
            vectors.append(encode_pass(encoder, config, tokens, lengths))
    order = torch.tensor([index for piece in passes for index in piece])
    return torch.cat(vectors)[order.argsort().to(texts[0].device, non_blocking=True)]
