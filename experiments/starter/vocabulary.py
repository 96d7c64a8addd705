"""The starter's tokenizer: the encoder's own pieces, folded as the cleaning folds text, and pruned.

The whole vocabulary takes over a second and 300 MB to load. Most of it is for other languages.
"""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from modeling_mil.hub.starter_weights import END, PAD, START, UNKNOWN

from .cleaning import cleaning_normalizer, folding

# The likeliest pieces of each script stay even if no training text has them, since some languages have few.
LIKELIEST = {
    "LATIN": 30_000,
    "CYRILLIC": 11_000,
    "CJK": 9000,
    "HIRAGANA": 3000,
    "KATAKANA": 2000,
    "HANGUL": 4000,
    "ARABIC": 2500,
    "DEVANAGARI": 3500,
}
LEAST_USES = 2
RARER = 2.5  # a plain piece keeps its own vector, unless a twin is likelier by this much, in nats


class Piece(NamedTuple):
    """A token, its score in the tokenizer, and its row among the public encoder's word vectors."""

    text: str
    score: float  # the log of its chance
    row: int  # of its vector in the encoder


def pruned_tokenizer(encoder: str, revision: str, texts: Iterable[str]) -> tuple[Tokenizer, list[int]]:
    """The tokenizer, and the encoder's row for each of its tokens."""
    with open(hf_hub_download(encoder, "tokenizer.json", revision=revision), "rb") as file:
        stock = [
            Piece(text, score, row) for row, (text, score) in enumerate(json.load(file)["model"]["vocab"])
        ]
    special = [piece for piece in stock if piece.text in (START, PAD, END, UNKNOWN)]
    pieces = special + _folded([piece for piece in stock if piece.score < 0])
    uses = Counter(token for text in _tokenizer(pieces).encode_batch_fast(list(texts)) for token in text.ids)
    ranks: Counter[str] = Counter()
    kept = []
    for token, piece in enumerate(pieces):
        ranks[script := _script(piece.text)] += 1
        is_likely = ranks[script] <= LIKELIEST.get(script, 0)
        is_letter = len(piece.text) == 1 and script != "CJK"
        if piece in special or is_letter or is_likely or uses[token] >= LEAST_USES:
            kept.append(piece)
    return _tokenizer(kept), [piece.row for piece in kept]


def _folded(pieces: list[Piece]) -> list[Piece]:
    """`Hund` and `hund` become one piece, as do `café` and `cafe`. The likeliest come first."""
    fold = folding().normalize_str
    twins = defaultdict(list)
    for piece in pieces:
        twins[fold(piece.text)].append(piece)
    merged = [
        Piece(
            text,
            round(float(np.logaddexp.reduce([piece.score for piece in alike])), 2),
            max(alike, key=lambda piece: piece.score + RARER * (piece.text == text)).row,
        )
        for text, alike in twins.items()
    ]
    return sorted(merged, key=lambda piece: -piece.score)


def _script(piece: str) -> str:
    return unicodedata.name(piece[-1], "?").split()[0].split("-")[0]


def _tokenizer(pieces: list[Piece]) -> Tokenizer:
    """It adds no token to mark a text's ends."""
    unknown = [piece.text for piece in pieces].index(UNKNOWN)
    tokenizer = Tokenizer(models.Unigram([piece[:2] for piece in pieces], unknown))
    tokenizer.normalizer = cleaning_normalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(split=False)]
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer
