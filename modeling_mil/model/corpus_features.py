"""Counts from the corpus that join the encoder's vector (Lim and Tayyar Madabushi 2020, §3.3, §3.4).

Fitted features are a plain dict, which the processor saves as JSON:
`{"tfidf": {"terms": [...], "idf": [...]}, "noun_counts": {"tags": [...]}}`.
"""

import hashlib
import heapq
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from .errors import ModelError

KINDS = ("tfidf", "noun_counts")
TERMS = 6000
NOUN_TAGS = ["NNS", "PRP"]
# Only phone numbers and ellipses span a space, and an HTML entity may stand for a part of one.
SAFE_SPACE = re.compile(r" (?:(?![\d\s.()*&-])|(?<![\d\s.()*;-] ))")
LONGEST_PIECE = 1000  # NLTK gives up on a very long run of digits
INSTALL = "Corpus features need nltk, textblob and scikit-learn: pip install 'modeling-mil[features]'"

Fitted = dict[str, dict[str, list[Any]]]


def fit_features(kinds: Sequence[str], corpus: Iterable[str]) -> Fitted:
    """Fit the features in one pass over the corpus, which may be a stream."""
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise ModelError(f"Unknown corpus feature {unknown[0]!r}. Use {' or '.join(KINDS)}, or both.")
    fitted: Fitted = {}
    if "noun_counts" in kinds:
        _tagger()  # a missing extra stops here, and not after the long pass
        fitted["noun_counts"] = {"tags": NOUN_TAGS}
    return {"tfidf": _fit_tfidf(corpus)} | fitted if "tfidf" in kinds else fitted


def feature_width(fitted: Fitted) -> int:
    """Count the columns of the fitted features."""
    return len(fitted.get("tfidf", {}).get("terms", [])) + len(fitted.get("noun_counts", {}).get("tags", []))


def feature_rows(fitted: Fitted, texts: Sequence[str]) -> list[dict[int, float]]:
    """Give each text's columns that are not zero: TF-IDF first, then the counts of tags."""
    rows: list[dict[int, float]] = [{} for _ in texts]
    terms = fitted.get("tfidf", {}).get("terms", [])
    if terms:
        matrix = _vectoriser(tuple(terms), tuple(fitted["tfidf"]["idf"])).transform(texts).tolil()
        rows = [dict(zip(*row, strict=True)) for row in zip(matrix.rows, matrix.data, strict=True)]
    if "noun_counts" in fitted:
        columns = {tag: column for column, tag in enumerate(fitted["noun_counts"]["tags"], len(terms))}
        for row, text in zip(rows, texts, strict=True):
            row |= Counter(columns[tag] for _, tag in _tagger()(text) if tag in columns)
    return rows


def stems(text: str) -> list[str]:
    """Give NLTK's tokens, stemmed.

    It is slow and words repeat, so it gets a word at a time, through a cache.
    """
    return [
        stem
        for piece in SAFE_SPACE.split(text)
        for start in range(0, len(piece), LONGEST_PIECE)
        for stem in _stems_of_piece(piece[start : start + LONGEST_PIECE])
    ]


@lru_cache(maxsize=200_000)
def _stems_of_piece(piece: str) -> list[str]:
    tokenize, stem = _nltk()
    return [stem(token) for token in tokenize(piece)]


def _fit_tfidf(corpus: Iterable[str]) -> dict[str, list[Any]]:
    """What scikit-learn's `fit` finds, without its matrix of the whole corpus. A text counts once."""
    seen: set[int] = set()
    uses: Counter[str] = Counter()
    holders: Counter[str] = Counter()
    for text in corpus:
        digest = int.from_bytes(hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=8).digest())
        if digest not in seen:
            seen.add(digest)
            uses.update(words := stems(text))
            holders.update(set(words))
    if not uses:
        raise ModelError("TF-IDF found no words to fit on. Give the training texts as `corpus`.")
    terms = sorted(heapq.nsmallest(TERMS, uses, key=lambda term: (-uses[term], term)))
    return {"terms": terms, "idf": [math.log((1 + len(seen)) / (1 + holders[term])) + 1 for term in terms]}


# These imports stay inside `try`, or transformers would demand them of every checkpoint.
@lru_cache(maxsize=4)
def _vectoriser(terms: tuple[str, ...], idf: tuple[float, ...]) -> Any:
    try:
        import numpy
        from sklearn.feature_extraction.text import TfidfVectorizer
    except ImportError as error:
        raise ModelError(INSTALL) from error
    vectoriser = TfidfVectorizer(analyzer=stems, vocabulary=terms)
    vectoriser.idf_ = numpy.array(idf)
    return vectoriser


@cache
def _nltk() -> tuple[Callable[[str], list[str]], Callable[[str], str]]:
    try:
        from nltk.stem import PorterStemmer
        from nltk.tokenize import TweetTokenizer
    except ImportError as error:
        raise ModelError(INSTALL) from error
    return TweetTokenizer(preserve_case=False).tokenize, PorterStemmer().stem


@cache
def _tagger() -> Callable[[str], list[tuple[str, str]]]:
    try:
        from textblob.en import tag  # its lexicon is in its wheel, where NLTK's is a download
    except ImportError as error:
        raise ModelError(INSTALL) from error
    return tag
