"""Bags of texts to the model's tensors."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from tokenizers import Tokenizer, models
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    BatchEncoding,
    BatchFeature,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
    ProcessorMixin,
)

from .bag_input import BagInput, encodable, texts_of
from .corpus_features import Fitted, feature_rows
from .errors import ModelError

FEATURE_INPUTS = ("feature_columns", "feature_values", "feature_lengths")


class MultiInstanceProcessor(ProcessorMixin):
    """Wraps a tokenizer. No text is cut: the model reads long ones in windows."""

    tokenizer: PreTrainedTokenizerBase

    def __init__(self, tokenizer: PreTrainedTokenizerBase, corpus_features: Fitted | None = None) -> None:
        super().__init__(tokenizer)
        self.corpus_features = corpus_features or {}

    @property
    def model_input_names(self) -> list[str]:
        """The names of the tensors that the model takes."""
        return ["input_ids", "lengths", *FEATURE_INPUTS * bool(self.corpus_features)]

    def __call__(self, bags: Sequence[BagInput], return_tensors: str = "pt") -> BatchFeature:  # type: ignore[override]
        """Tokenise bags, each a list of texts or a record with `texts`.

        Returns:
            `input_ids`, `[bags, tokens]`: each bag's texts end to end, then filler.
            `lengths`, `[bags, instances]`: each text's number of tokens, then zeros.
            With corpus features, their columns that are not zero lie end to end in the same way:
            `feature_columns`, `feature_values` and `feature_lengths`.
        """
        if return_tensors != "pt":
            raise ModelError("The processor gives torch tensors only: use return_tensors='pt'.")
        texts = [texts_of(bag, number) for number, bag in enumerate(bags, 1)]
        if not texts:
            raise ModelError("There are no bags. Give at least one: [['first text', 'second text']].")
        flat = [encodable(text) for bag in texts for text in bag]
        encoded = self.tokenize(flat)
        # With no special tokens an empty text would have length 0, which means padding.
        input_ids, lengths = _end_to_end((ids or [0] for ids in encoded["input_ids"]), texts)
        tensors = {"input_ids": input_ids, "lengths": lengths}
        if self.corpus_features:
            rows = feature_rows(self.corpus_features, flat)
            columns, counts = _end_to_end(map(list, rows), texts)
            values, _ = _end_to_end((list(row.values()) for row in rows), texts, torch.float32)
            tensors |= dict(zip(FEATURE_INPUTS, (columns, values, counts), strict=True))
        return BatchFeature(tensors)

    def tokenize(self, texts: list[str]) -> BatchEncoding:
        """Tokenise texts, with no padding and no cut."""
        # A message that spells out "[SEP]" is text like any other.
        return self.tokenizer(
            texts,
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )


def bags_of_one(input_ids: Tensor, attention_mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """Turn a tokenizer's batch, padded on either side, into the processor's `input_ids` and `lengths`."""
    if not isinstance(input_ids, Tensor):
        raise ModelError(
            "The model takes tensors. Call it as model(**tokenizer(texts, padding=True, "
            "return_tensors='pt'))."
        )
    real = torch.ones_like(input_ids) if attention_mask is None else attention_mask
    left_aligned = input_ids.long().gather(1, (1 - real.long()).argsort(dim=1, stable=True))
    return torch.nn.functional.pad(left_aligned, (0, 1)), real.long().sum(1, keepdim=True)


def blank_tokenizer() -> PreTrainedTokenizerBase:
    """Make a tokenizer that gives one token for any text, as suits a model with no encoder."""
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel({"text": 0}, unk_token="text"))
    )


def _end_to_end(
    of_texts: Iterator[list[Any]], bags: list[list[str]], dtype: torch.dtype = torch.long
) -> tuple[Tensor, Tensor]:
    """Lay each bag's values end to end in one row. Also gives how many each of its texts has."""
    nested = [[next(of_texts) for _ in bag] for bag in bags]
    values = pad_rows([[value for text in bag for value in text] for bag in nested], 0, dtype)
    return values, pad_rows([[len(text) for text in bag] for bag in nested], 0)


def pad_rows(rows: Sequence[Sequence[int]], fill: int, dtype: torch.dtype = torch.long) -> Tensor:
    """Pad lists of unlike lengths into one tensor."""
    return pad_sequence(
        [torch.tensor(row, dtype=dtype) for row in rows], batch_first=True, padding_value=fill
    )
