"""The two students as they are before training."""

import math
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import BertConfig, BertModel

from modeling_mil.hub.starter_weights import with_end_markers
from modeling_mil.model.loading import load_encoder

from .training import WINDOW, Classifier, Settings

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED = {
    "revision": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "sha256": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",  # of its weights
}
STARTER_SETTINGS = Settings(batch_size=64, learning_rate=1.3e-4, word_learning_rate=4e-3)
TINY_SETTINGS = Settings(batch_size=256, learning_rate=1.5e-3, word_learning_rate=0.03)
TINY_WIDTH = 128


def new_starter(tokenizer: Tokenizer, word_rows: list[int], layers: int) -> Classifier:
    """The public encoder's first layers, with only those rows of its word vectors."""
    encoder: Any = load_encoder(ENCODER, revision=PINNED["revision"], num_hidden_layers=layers)
    words = encoder.embeddings.word_embeddings.weight[word_rows].detach()
    encoder.embeddings.word_embeddings = nn.Embedding.from_pretrained(words, freeze=False)
    encoder.config.vocab_size = len(word_rows)
    encoder.pooler = None
    return Classifier(encoder, with_end_markers(tokenizer))


def new_tiny(tokenizer: Tokenizer, starters_words: torch.Tensor) -> Classifier:
    """Two narrow layers, whose word vectors begin as the first principal components of the starter's."""
    config = BertConfig(
        vocab_size=len(starters_words),
        hidden_size=TINY_WIDTH,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=2 * TINY_WIDTH,
        max_position_embeddings=2 ** math.ceil(math.log2(WINDOW + 2)),
    )
    encoder: Any = BertModel(config, add_pooling_layer=False)
    centred = starters_words - starters_words.mean(0)
    words = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -TINY_WIDTH:]
    encoder.embeddings.word_embeddings = nn.Embedding.from_pretrained(
        0.05 * words / words.std(), freeze=False
    )
    return Classifier(encoder, tokenizer)
