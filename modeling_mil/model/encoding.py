"""Texts of any number and length to one vector each, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from .bag_layout import BagLayout
from .configuration import MultiInstanceConfig
from .pooling import pool
from .unpadded import encode_unpadded, has_unpadded_path

# Scoring is fastest while its values stay in the cache. Training pays twice for all passes but one.
SCORING_PASS, TRAINING_PASS, GPU_PASS = 1024, 4096, 16384


def encode_texts(
    encoder: PreTrainedModel,
    config: MultiInstanceConfig,
    texts: Sequence[Tensor],
    rank: Callable[[Tensor], Tensor],
) -> Tensor:
    """Token ids to `[texts, width]`.

    A long text is offensive if any part is, so the window that `rank` puts highest stands for it.
    """
    windows = [split_into_windows(text, config.window) for text in texts]
    encode = _encode_in_passes if encoder.training else _encode_each_once
    vectors = encode(encoder, config, [window for text in windows for window in text])
    if len(vectors) == len(texts):
        return vectors
    with torch.no_grad():
        ranks = rank(vectors)
    layout = BagLayout.of_sizes([len(text) for text in windows], vectors.device)
    starts = layout.sizes.cumsum(0) - layout.sizes
    return vectors[starts + layout.pad(ranks[:, None], -torch.inf).argmax(1)[:, 0]]


def split_into_windows(text: Tensor, window: int) -> list[Tensor]:
    """Windows that overlap by a quarter or more, each between the text's two special tokens."""
    if len(text) <= window:
        return [text]
    body, room = text[1:-1], window - 2
    last = len(body) - room
    starts = [*range(0, last, room - room // 4), last]
    return [torch.cat([text[:1], body[start : start + room], text[-1:]]) for start in starts]


def join_texts(texts: Sequence[Tensor]) -> Tensor:
    """One text: the opening token once, and each text's closing token as a separator."""
    return torch.cat([texts[0], *(text[1:] for text in texts[1:])])


def dense_features(columns: Tensor, values: Tensor, lengths: Tensor, real: Tensor, width: int) -> Tensor:
    """The processor's sparse corpus features to `[instances, width]`."""
    used = torch.arange(columns.shape[1], device=columns.device) < lengths.sum(1, keepdim=True)
    rows = torch.repeat_interleave(lengths[real])
    return values.new_zeros(int(real.sum()), width).index_put((rows, columns[used]), values[used])


def encode_padded(encoder: PreTrainedModel, tokens: Tensor, lengths: list[int], pooling: str) -> Tensor:
    """The reference and the fallback: the encoder's own `forward` on padded texts."""
    hidden, real = padded_states(encoder, tokens, lengths)
    if pooling == "first":
        return hidden[:, 0]
    real = real[..., None]
    return pool(encoder, hidden, lambda values: (values * real).sum(1) / real.sum(1), pooling)


def padded_states(encoder: PreTrainedModel, tokens: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
    """The last layer's vectors, `[texts, longest, width]`, and which of them are real."""
    pad = getattr(encoder.config, "pad_token_id", None) or 0
    block = nn.utils.rnn.pad_sequence(list(tokens.split(lengths)), batch_first=True, padding_value=pad)
    real = torch.arange(block.shape[1], device=tokens.device) < tokens.new_tensor(lengths)[:, None]
    return encoder(input_ids=block, attention_mask=real.long()).last_hidden_state, real


def _encode_each_once(encoder: PreTrainedModel, config: MultiInstanceConfig, texts: list[Tensor]) -> Tensor:
    """Without dropout, a repeated text has one vector."""
    tokens = iter(torch.cat(texts).tolist())
    keys = [tuple(islice(tokens, len(text))) for text in texts]
    distinct = dict(zip(keys, texts, strict=True))
    rows = {key: row for row, key in enumerate(distinct)}
    return _encode_in_passes(encoder, config, list(distinct.values()))[[rows[key] for key in keys]]


def _encode_in_passes(encoder: PreTrainedModel, config: MultiInstanceConfig, texts: list[Tensor]) -> Tensor:
    unpadded = config.unpadded and has_unpadded_path(config.encoder_config)
    encode = partial(encode_unpadded if unpadded else encode_padded, encoder, pooling=config.pooling)
    encode = getattr(encoder, "encode_packed", encode)  # an exported encoder has its own way
    passes = list(split_into_passes(texts, pass_budget(encoder, config, texts[0].is_cuda), unpadded))
    vectors = []
    for piece in passes:
        inputs = (torch.cat([texts[index] for index in piece]), [len(texts[index]) for index in piece])
        if torch.is_grad_enabled() and piece is not passes[-1]:
            # Keep one pass's activations at a time, and compute the others' again on the way back.
            vectors.append(checkpoint(encode, *inputs, use_reentrant=False))
        else:
            vectors.append(encode(*inputs))
    order = torch.tensor([index for piece in passes for index in piece])
    return torch.cat(vectors)[order.argsort().to(texts[0].device, non_blocking=True)]


def pass_budget(encoder: PreTrainedModel, config: MultiInstanceConfig, on_gpu: bool) -> int:
    on_cpu = TRAINING_PASS if encoder.training else SCORING_PASS
    return config.tokens_per_pass or (GPU_PASS if on_gpu else on_cpu)


def split_into_passes(texts: list[Tensor], budget: int, unpadded: bool) -> Iterator[list[int]]:
    """The texts' indices, longest first, in pieces of at most `budget` tokens or of one text."""
    piece: list[int] = []
    spent = 0

    def cost(index: int) -> int:
        return len(texts[piece[0] if piece and not unpadded else index])

    for index in sorted(range(len(texts)), key=lambda index: -len(texts[index])):
        if piece and spent + cost(index) > budget:
            yield piece
            piece, spent = [], 0
        spent += cost(index)
        piece.append(index)
    yield piece
