"""The rows that the starter learns from, with no held-out text among them."""

import html
import random
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from modeling_mil.evaluation.behaviour import cases

from ..detoxify import detoxify_scores
from ..platforms import PLATFORMS
from .sources import LABELS, SOURCES

FRAGMENTS, QUIET_SENTENCES = 24_000, 4000
# The teacher takes these for abuse. Alone in a fragment, they would pass its bias on.
GROUP_WORDS = re.compile(
    r"\b(gay|lesbian|queer|homosexual|trans|bisexual|black|white|jew|muslim|islam|arab|asian|mexican|indian"
    r"|chinese|african|immigrant|wom[ae]n|girl|female|men\b|feminis|deaf|blind|autis|disabled|sex|kill|die)",
    re.IGNORECASE,
)
INCIDENTAL = re.compile(r"@\w+|\[user\]|\[url\]|\burl\b|_|[^\w\u2600-\u27bf\U0001f000-\U0001faff]")
TEACHER_LABELS = {"insult": "insult", "threat": "threat", "profanity": "obscene"}
SWEARING = 0.8  # where people saw no abuse and the teacher hears swearing, the overall score stays lower


def normalised(text: str) -> str:
    """Two sets' copies of a text differ in case, punctuation, handles and escapes. Emoji count."""
    plain = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return INCIDENTAL.sub("", plain) or plain.strip()


def public_rows() -> pd.DataFrame:
    parts = [source.read().assign(source=name) for name, source in SOURCES.items()]
    return pd.concat(parts, ignore_index=True).reindex(columns=["text", "source", "split", *LABELS, "spans"])


def held_out_texts(public: pd.DataFrame) -> list[str]:
    platforms = [text for read in PLATFORMS.values() for text in read().text]
    suite = [text for kind in cases().values() for text in kind.texts]
    return [*public.text[public.split != "train"], *platforms, *suite]


def without(rows: pd.DataFrame, texts: Iterable[str]) -> pd.DataFrame:
    keys = rows.text.map(normalised)
    return rows[~keys.isin(set(map(normalised, texts)))]


def taught_rows(public: pd.DataFrame, work_dir: Path) -> pd.DataFrame:
    """The sets' training rows and pieces of them, with the teacher's labels where people gave none."""
    held_out = held_out_texts(public)
    train = without(public[public.split == "train"], held_out)
    train = train[~train.text.map(normalised).duplicated()]
    chosen = pd.concat(_at_most(rows, SOURCES[str(name)].most) for name, rows in train.groupby("source"))
    pieces = without(pd.concat([_fragments(train), _quiet_sentences(train)]), held_out)
    rows = pd.concat([chosen, pieces], ignore_index=True)
    taught = rows.source.map(lambda name: name not in SOURCES or SOURCES[name].taught)
    asked = taught & (rows.offensive.isna() | ((rows.offensive > 0) & rows.hate.isna()))
    scores = detoxify_scores(list(rows.text[asked]), work_dir, as_teacher=True)
    return rows.fillna(_teachers_labels(scores.set_axis(rows.index[asked]), rows[asked]))


def _teachers_labels(scores: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Never `hate`, and never its overall score for a text that may name a group."""
    labels = pd.DataFrame({ours: scores[theirs] for ours, theirs in TEACHER_LABELS.items()})
    rude = labels.max(axis=1)
    may_name_a_group = rows.hate.notna() | rows.text.map(lambda text: bool(GROUP_WORDS.search(text)))
    return labels.assign(offensive=np.where(may_name_a_group, SWEARING * rude, (rude + scores.toxic) / 2))


def _at_most(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    shuffled = rows.sample(frac=1, random_state=0)
    offensive = shuffled[LABELS].max(axis=1) >= 0.5
    kept = shuffled[offensive].head(max(most // 2, most - (~offensive).sum()))
    return pd.concat([kept, shuffled[~offensive].head(most - len(kept))])


def _fragments(train: pd.DataFrame) -> pd.DataFrame:
    """Runs of one to five words. The sets hold few texts as short as a line of chat."""
    chance = random.Random(0)
    rude = train[train[LABELS].max(axis=1) >= 0.5]
    texts = [*rude.text[rude.source != "Davidson"], *train.text[train.source == "Ubuntu IRC"][:8000]]
    found: dict[str, None] = {}
    for text in chance.choices(texts, k=2 * FRAGMENTS):
        words, size = text.split(), chance.choice([1, 2, 2, 3, 3, 4, 5])
        start = chance.randrange(max(len(words) - size, 0) + 1)
        if not GROUP_WORDS.search(piece := " ".join(words[start : start + size])) and 1 < len(piece) < 50:
            found[piece] = None
    return pd.DataFrame({"text": list(found)[:FRAGMENTS], "source": "fragments"})


def _quiet_sentences(train: pd.DataFrame) -> pd.DataFrame:
    """All of Toxic Spans is toxic. Without its unmarked sentences, its very style would seem so."""
    marked = train[train.spans.map(lambda spans: isinstance(spans, list) and bool(spans))]
    texts = [
        sentence[0].strip()
        for text, spans in zip(marked.text, marked.spans, strict=True)
        for sentence in re.finditer(r"[^.!?\n]{30,}[.!?]", text)
        if not set(range(*sentence.span())) & set(spans)
    ]
    return pd.DataFrame({"text": texts[:QUIET_SENTENCES], "source": "quiet sentences"})
