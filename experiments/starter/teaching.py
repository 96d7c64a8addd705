"""Labels from two English teachers, where people gave none.

The first is the English starter of release 0.2. It also gives its vector of each text, which says more than
its scores do. It is quick to flag blunt talk, so Detoxify is asked too wherever it hears offence.
"""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.decomposition import PCA

import modeling_mil

from ..detoxify import detoxify_scores
from .languages import SWEARING
from .mix import drawn_rows, without
from .sources import LABELS, SOURCES
from .training import TEACHER_WIDTH
from .unlabelled import translations

UNLABELLED = {"Twitch": 6000, "Reddit": 11_000, "Discord": 1500, "support": 1000, "Ubuntu IRC": 3000}
FRAGMENTS, QUIET_SENTENCES, PLAIN_TRANSLATIONS = 20_000, 1500, 11_000
FAVOURED_WORDS, OTHER_WORDS = 3000, 1200
WORD_LINES = ["{}", "you {}", "what a {}", "you are a {}", "he is so {}", "such a {}", "they are {}", "u {}"]
# The teachers take these for abuse. Alone in a fragment, they would pass that bias on.
GROUP_WORDS = re.compile(
    r"\b(gay|lesbian|queer|homosexual|trans|bisexual|black|white|jew|muslim|islam|arab|asian|mexican|indian"
    r"|chinese|african|immigrant|wom[ae]n|girl|female|men\b|feminis|deaf|blind|autis|disabled|sex|kill|die)",
    re.IGNORECASE,
)
DOUBT = 0.3  # the first teacher's score from which the second is asked
TAUGHT = LABELS[:-1]  # neither knows `severe`


def taught_rows(
    train: pd.DataFrame, held_out: set[str], teacher: str, work_dir: Path, seed: int
) -> pd.DataFrame:
    """The English sets' rows, pieces of them, everyday traffic, and translations."""
    english = train[train.source.isin(SOURCES.keys() - UNLABELLED.keys())]
    everyday = [
        rows.sample(frac=1, random_state=seed).head(UNLABELLED[str(name)])
        for name, rows in train[train.length < 40].groupby("source")
        if name in UNLABELLED
    ]
    pieces = pd.concat([_fragments(english), _quiet_sentences(english), translations()])
    rows = pd.concat([drawn_rows(english, 1, seed), *everyday, without(pieces, held_out)], ignore_index=True)
    rows = rows.assign(english=rows.english.fillna(rows.text), weight=rows.weight.fillna(0.8))
    scores, vectors = _first_teacher(rows.english, teacher)
    is_labelled = rows.source.isin(english.source)
    unlabelled = _agreed(scores[~is_labelled], rows[~is_labelled], work_dir)
    rows = rows.fillna(pd.concat([scores[is_labelled], unlabelled]))
    rows["severe"] = rows.severe.mask(rows.severe.isna() & (scores.threat < 0.15), 0)
    only_swears = (scores.profanity > 0.5) & (rows[["insult", "threat", "hate", "sexual"]].max(axis=1) < 0.3)
    rows["offensive"] = rows.offensive.mask(only_swears, rows.offensive.clip(upper=SWEARING + 0.15))
    rows["vector"] = vectors.where((rows.offensive - scores.offensive).abs() < 0.45, None)
    is_plain = rows.file.notna() & (rows.offensive < 0.15)
    surplus = rows[is_plain].sample(frac=1, random_state=seed)[PLAIN_TRANSLATIONS:]
    return rows.drop(surplus.index).drop(columns=["english", "file"])


def taught_words(train: pd.DataFrame, held_out: set[str], teacher: str, work_dir: Path) -> pd.DataFrame:
    """The words that abuse favours most, and others, in short lines.

    The encoder cuts a rare English word into pieces, and a few long posts do not teach it their meaning.
    """
    english = train[train.source.isin(SOURCES.keys() - UNLABELLED.keys()) & (train.source != "Davidson")]
    words = english.text.str.lower().str.findall(r"\b[a-z]{3,}\b").map(set)
    uses = pd.DataFrame({"word": words, "is_abuse": english[LABELS].max(axis=1) >= 0.5}).explode("word")
    counts = uses.groupby("word").is_abuse.agg(["sum", "size"]).query("size >= 2")
    counts = counts[[not GROUP_WORDS.search(str(word)) for word in counts.index]]
    ranked = ((counts["sum"] + 1) / (counts["size"] + 3)).sort_values(ascending=False, kind="stable").index
    chance = random.Random(0)
    chosen = [*ranked[:FAVOURED_WORDS], *chance.sample(list(ranked[FAVOURED_WORDS:]), OTHER_WORDS)]
    texts = [line.format(word) for word in chosen for line in chance.sample(WORD_LINES, 3)]
    rows = without(pd.DataFrame({"text": texts, "english": texts, "file": None}), held_out)
    labels = _agreed(_first_teacher(rows.english, teacher)[0], rows, work_dir)
    # The teachers take any odd word after "you are a" for an insult, so all of a word's lines must agree.
    is_rude = labels.offensive.groupby(labels.index // 3).transform("min") > 0.6
    return labels.assign(text=rows.text, source="words", weight=0.8)[is_rude | (labels.offensive < 0.2)]


def _first_teacher(texts: pd.Series, teacher: str) -> tuple[pd.DataFrame, pd.Series]:
    backend, distinct = modeling_mil.load(teacher).linear, list(dict.fromkeys(texts))
    assert backend
    readings = [
        (reading.logits, reading.vector)
        for start in range(0, len(distinct), 4096)
        for reading in backend.read(distinct[start : start + 4096])
    ]
    logits, vectors = map(np.array, zip(*readings, strict=True))
    vectors = PCA(TEACHER_WIDTH, random_state=0).fit_transform(vectors)
    # Halfway to white, so that offence itself does not drown all else that the vector holds.
    vectors /= np.sqrt(vectors.std(0))
    vectors /= np.sqrt(vectors.var(0).sum())
    scores = pd.DataFrame(expit(logits), distinct, ["offensive", *backend.settings.category_thresholds])
    chosen = pd.Series(list(vectors), distinct)
    return scores.loc[texts, TAUGHT].set_axis(texts.index), chosen.loc[texts].set_axis(texts.index)


def _agreed(scores: pd.DataFrame, rows: pd.DataFrame, work_dir: Path) -> pd.DataFrame:
    """The geometric mean of both teachers, which is high only where they agree."""
    doubted = rows.english[scores.offensive >= DOUBT]
    second = detoxify_scores(list(doubted), work_dir, as_teacher=True).set_axis(doubted.index)
    offensive = (scores.offensive**2).mask(
        scores.offensive >= DOUBT, np.sqrt(scores.offensive * second.toxic)
    )
    # The first teacher's scores seldom come near 1.
    offensive = expit(1.4 * np.log(offensive / (1 - offensive)))
    labels = scores.mul((offensive / scores.offensive).clip(upper=1), axis=0).assign(offensive=offensive)
    is_threat = np.minimum(scores.threat, second.threat.reindex(rows.index, fill_value=0)) > 0.5
    is_grave = is_threat & rows.file.notna() & rows.english.str.contains(r"\byour?\b", case=False)
    return labels.assign(severe=np.select([is_grave, is_threat], [0.85, np.nan], 0))


def _fragments(train: pd.DataFrame) -> pd.DataFrame:
    """Runs of one to five words. The sets hold few texts as short as a line of chat."""
    chance = random.Random(0)
    texts = list(train.text[(train[LABELS].max(axis=1) >= 0.5) & (train.source != "Davidson")])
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
