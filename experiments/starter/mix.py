"""The public rows that the starter learns from, with no held-out text among them."""

import html
import random
import re
import unicodedata
from collections.abc import Iterable

import pandas as pd
from tokenizers import Tokenizer

from modeling_mil.evaluation.behaviour import cases

from ..platforms import PLATFORMS
from .languages import LANGUAGE_SOURCES, MEASURES, measuring_rows
from .sources import LABELS, SOURCES
from .unlabelled import ordinary_rows

ALL_SOURCES = SOURCES | LANGUAGE_SOURCES
INCIDENTAL = re.compile(r"@\w+|\[user\]|\[url\]|\burl\b|_|[^\w\u2600-\u27bf\U0001f000-\U0001faff]")
MASKS = re.compile(r"^(?:(?:rt )?@\w+:? *)+|(?: *(?:@user|@url|\burl\b|https?://\S+))+ *$", re.IGNORECASE)
USUAL_LENGTH = 20  # tokens; a longer text costs more and teaches no more, so it is drawn less often
# Their people were asked our very question, so their rows count for more.
WEIGHTS = {"OLID": 1.3, "ToxiChat": 1.6, "Davidson": 0.5, "MLMA, French": 0.6, "TRAC-1": 0.7, "COLD": 0.8}


def normalised(text: str) -> str:
    """Two sets' copies of a text differ in case, punctuation, handles and escapes. Emoji count."""
    plain = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return INCIDENTAL.sub("", plain) or plain.strip()


def public_rows() -> pd.DataFrame:
    parts = [source.read().assign(source=name) for name, source in ALL_SOURCES.items()]
    rows = pd.concat([*parts, ordinary_rows()], ignore_index=True)
    return rows.reindex(columns=["text", "source", "split", *LABELS, "spans"])


def held_out_keys(public: pd.DataFrame) -> set[str]:
    platforms = [text for read in PLATFORMS.values() for text in read().text]
    languages = [text for name in MEASURES for text in measuring_rows(name).text]
    suite = [text for kind in cases().values() for text in kind.texts]
    return set(map(normalised, [*public.text[public.split != "train"], *platforms, *languages, *suite]))


def without(rows: pd.DataFrame, held_out: set[str]) -> pd.DataFrame:
    return rows[[normalised(text) not in held_out for text in rows.text]]


def training_rows(
    public: pd.DataFrame, held_out: set[str], tokenizer: Tokenizer, window: int
) -> pd.DataFrame:
    """Those that fit in a window, without most of the masked handles and links at their ends."""
    rows, chance = without(public[public.split == "train"], held_out), random.Random(0)
    rows = rows[~rows.text.map(normalised).duplicated() & (rows.text.str.len() < 6 * window)]
    texts = [
        text if isinstance(spans, list) or chance.random() < 0.1 else MASKS.sub("", html.unescape(text))
        for text, spans in zip(rows.text, rows.spans, strict=True)
    ]
    rows = rows.assign(text=texts, length=token_counts(tokenizer, texts))
    return rows[rows.length.between(1, window)].assign(weight=lambda own: own.source.map(WEIGHTS).fillna(1.0))


def token_counts(tokenizer: Tokenizer, texts: Iterable[str]) -> list[int]:
    return [*map(len, tokenizer.encode_batch_fast(list(texts)))]


def drawn_rows(train: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """That `share` of each labelled set's allowance."""
    return pd.concat(
        _at_most(rows, round(share * ALL_SOURCES[str(name)].most), seed)
        for name, rows in train.groupby("source")
        if name in ALL_SOURCES
    )


def _at_most(rows: pd.DataFrame, most: int, seed: int) -> pd.DataFrame:
    chance = random.Random(seed)
    ranks = [chance.expovariate(1) * max(length, USUAL_LENGTH) ** 2 for length in rows.length]
    # A set holds few threats, and so gives them all.
    shuffled = rows.assign(rank=ranks * ~(rows.severe > 0)).sort_values("rank").drop(columns="rank")
    offensive = shuffled[LABELS].max(axis=1) >= 0.4
    kept = shuffled[offensive].head(max(most // 2, most - (~offensive).sum()))
    return pd.concat([kept, shuffled[~offensive].head(most - len(kept))])
