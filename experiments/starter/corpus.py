"""All the public texts, and those of them that teachers and students may train on."""

import html
import random
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from modeling_mil.evaluation.checks import behaviour_cases, mention_texts

from ..platforms import PLATFORMS
from .languages import LANGUAGE_SOURCES, MEASURES, measuring_rows
from .sources import LABELS, SOURCES
from .unlabelled import ordinary_rows, translations

LABELLED_SOURCES = SOURCES | LANGUAGE_SOURCES
INCIDENTAL = re.compile(r"@\w+|\[user\]|\[url\]|\burl\b|_|[^\w\u2600-\u27bf\U0001f000-\U0001faff]")
MASK = re.compile(r"rt|@\w+:?|url|https?://\S+", re.IGNORECASE)
MASKS_KEPT = 0.1  # of the rows, since users' texts have handles and links too
SENTENCE = re.compile(r"[^.!?\n]{12,}[.!?]*")
SENTENCES = "sentences of long texts"
LONGEST = 420  # bytes; about a window


@dataclass(frozen=True)
class Corpus:
    """Rows of `text`, `source`, `language`, `spans`, the labels, and the `english` that teachers read."""

    train: pd.DataFrame
    validation: pd.DataFrame
    test: pd.DataFrame
    held_out: set[str]  # the normalised texts that nothing may train on

    def trainable(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Drop the rows whose text is held out, however it is spelt."""
        return rows[[normalised(text) not in self.held_out for text in rows.text]]


def read_corpus(also_held_out: Iterable[str] = ()) -> Corpus:
    """Read every public set, and drop from training each text that anything is measured on."""
    rows = _public_rows()
    keys = rows.text.map(normalised)
    is_training = rows.split == "train"
    held_out = {*keys[~is_training], *map(normalised, [*_measuring_texts(), *also_held_out])}
    train = rows[is_training & ~keys.isin(held_out) & ~keys.duplicated()]
    train = _without_masks(train[~_is_too_long(train.text)])
    is_english = train.language == "en"
    train = train.assign(english=train.english.mask(is_english, train.text))
    return Corpus(train, rows[rows.split == "validation"], rows[rows.split == "test"], held_out)


def normalised(text: str) -> str:
    """Two sets' copies of a text differ in case, punctuation, handles and escapes. Emoji count."""
    plain = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return INCIDENTAL.sub("", plain) or plain.strip()


def _public_rows() -> pd.DataFrame:
    english = [source.read().assign(source=name, language="en") for name, source in SOURCES.items()]
    others = [source.read().assign(source=name) for name, source in LANGUAGE_SOURCES.items()]
    parts = [*english, *others, ordinary_rows().assign(language="en"), translations()]
    rows = pd.concat([*parts, _sentences_of_long_texts(pd.concat(others))], ignore_index=True)
    return rows[["text", "english", "source", "language", "split", "spans", *LABELS]]


def _is_too_long(texts: pd.Series) -> pd.Series:
    return texts.map(lambda text: len(text.encode())) > LONGEST


def _sentences_of_long_texts(rows: pd.DataFrame) -> pd.DataFrame:
    """Cut the texts that are too long to train on into unlabelled sentences. Russian has few others."""
    long = rows[(rows.split == "train") & _is_too_long(rows.text)]
    sentences = long[["language", "split"]].assign(text=long.text.str.findall(SENTENCE)).explode("text")
    return sentences.dropna().assign(text=lambda rows: rows.text.str.strip(), source=SENTENCES)


def _measuring_texts() -> list[str]:
    platforms = [text for read in PLATFORMS.values() for text in read().text]
    languages = [text for name in MEASURES for text in measuring_rows(name).text]
    suite = [text for kind in behaviour_cases().values() for text in kind.texts]
    return [*platforms, *languages, *suite, *mention_texts()]


def _without_masks(rows: pd.DataFrame) -> pd.DataFrame:
    """Cut masked handles and links from the ends of most texts, where they cost time and teach nothing."""
    rng = random.Random(0)

    def stripped(text: str) -> str:
        words = html.unescape(text).split(" ")
        kept = [place for place, word in enumerate(words) if word and not MASK.fullmatch(word)]
        return " ".join(words[kept[0] : kept[-1] + 1]) if kept else text

    texts = [
        text if isinstance(spans, list) or rng.random() < MASKS_KEPT else stripped(text)
        for text, spans in zip(rows.text, rows.spans, strict=True)
    ]
    return rows.assign(text=texts)[[bool(text.strip()) for text in texts]]
