"""Bags of texts to the model's tensors."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import BatchFeature, PreTrainedTokenizerBase, ProcessorMixin

from .errors import ModelError

BagInput = Sequence[str] | Mapping[str, Any]


class MultiInstanceProcessor(ProcessorMixin):
    """Wraps a tokenizer. No text is cut: the model reads long ones in windows."""

    tokenizer: PreTrainedTokenizerBase

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer)

    @property
    def model_input_names(self) -> list[str]:
        return ["input_ids", "lengths"]

    def __call__(self, bags: Sequence[BagInput], return_tensors: str = "pt") -> BatchFeature:  # type: ignore[override]
        """Tokenise bags, each a list of texts or a record with `texts`.

        Returns:
            `input_ids`, `[bags, tokens]`: each bag's texts end to end, then filler.
            `lengths`, `[bags, instances]`: each text's number of tokens, then zeros.
        """
        if return_tensors != "pt":
            raise ModelError("The processor gives torch tensors only: use return_tensors='pt'.")
        texts = [texts_of(bag, number) for number, bag in enumerate(bags, 1)]
        if not texts:
            raise ModelError("There are no bags. Give at least one: [['first text', 'second text']].")
        # A message that spells out "[SEP]" is text like any other.
        encoded = self.tokenizer(
            [_encodable(text) for bag in texts for text in bag],
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )
        # With no special tokens an empty text would have length 0, which means padding.
        tokens = (ids or [0] for ids in encoded["input_ids"])
        tokenised = [[next(tokens) for _ in bag] for bag in texts]
        input_ids = [[token for text in bag for token in text] for bag in tokenised]
        lengths = [[len(text) for text in bag] for bag in tokenised]
        return BatchFeature({"input_ids": pad_rows(input_ids, 0), "lengths": pad_rows(lengths, 0)})


def texts_of(bag: BagInput, number: int) -> list[str]:
    texts = bag.get("texts") if isinstance(bag, Mapping) else bag
    if texts is None or isinstance(texts, str) or not hasattr(texts, "__len__"):
        raise ModelError(
            f"Bag {number} is not a list of texts. Give a list of bags: "
            "[['first text', 'second text']] or [{'texts': ['first text', 'second text']}]."
        )
    if len(texts) == 0:
        raise ModelError(f"Bag {number} is empty. Give it at least one text, or leave it out.")
    if not all(isinstance(text, str) for text in texts):
        raise ModelError(f"Bag {number} holds something that is not a string. Give texts only.")
    return list(texts)


def pad_rows(rows: Sequence[Sequence[int]], fill: int) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=fill)


def _encodable(text: str) -> str:
    # Half an emoji, as platforms leave when they shorten a message, would crash the tokenizer.
    return text.encode("utf-8", "replace").decode("utf-8")
