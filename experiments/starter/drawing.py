"""Drawing the rows that the teachers label: a share of each public set, and short pieces cut from them."""

import math
import random
import re
from collections.abc import Iterable

import pandas as pd

from ..public_files import table
from .corpus import LABELLED_SOURCES, SENTENCES, Corpus
from .languages import LANGUAGE_SOURCES
from .sources import LABELS, SOURCES, SWEARING
from .teacher_labels import FIRST_TEACHER, stored_logits, text_hash

ORDINARY_ROWS = {"Twitch": 6000, "Reddit": 12_000, "Discord": 2000, "support": 600, "Ubuntu IRC": 5000}
USUAL_LENGTH = 80  # characters; a longer text costs more and teaches no more, so it is drawn less often
LONGEST_ORDINARY = 160
WORD_RUNS = 14_000
RUDE_WORDS = 3000
OTHER_WORDS = 3000
SENTENCES_PER_LANGUAGE = 2500
RUNS_PER_LANGUAGE = 2500
# In Chinese and Japanese, where no space ends a word, two characters stand in for one.
WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+\s*")
# The teachers take these for abuse. Alone in a run of words, they would pass that bias on.
LOADED_WORDS = re.compile(
    r"\b(gay|lesbian|queer|homosexual|trans|bisexual|black|white|jew|muslim|islam|arab|asian|mexican|indian"
    r"|chinese|african|immigrant|wom[ae]n|girl|female|men\b|feminis|deaf|blind|autis|disabled|sex|kill|die)",
    re.IGNORECASE,
)


def drawn_rows(corpus: Corpus) -> pd.DataFrame:
    """Texts that have committed labels come first, so that a change to the corpus needs few new ones."""
    train = corpus.train
    train = train.assign(is_new=stored_logits(FIRST_TEACHER, train.english.fillna("")).offensive.isna())
    parts = [
        balanced(train[train.source == name], source.allowance) for name, source in LABELLED_SOURCES.items()
    ]
    short = train[train.text.str.len() <= LONGEST_ORDINARY].sample(frac=1, random_state=0)
    short = short.sort_values("is_new", kind="stable")
    parts += [short[short.source == name].head(count) for name, count in ORDINARY_ROWS.items()]
    parts.append(train[train.source.isin(["Tatoeba", "subtitles"])])

    english = train[train.source.isin(SOURCES) & (train.source != "Davidson")]
    abuse = english.text[english[LABELS].max(axis=1) >= 0.5]
    runs = [run for run in word_runs(abuse, 1, 5) if not LOADED_WORDS.search(run)]
    pieces = [
        pd.DataFrame({"text": sorted(runs, key=text_hash)[:WORD_RUNS], "source": "runs of words"}),
        pd.DataFrame({"text": _quiet_sentences(english), "source": "runs of words"}),
        _rated_profanities(),
        _rated_negative_words(),
        pd.DataFrame({"text": _bare_words(english), "source": "bare words"}),
    ]
    parts += [corpus.trainable(piece.assign(english=piece.text, language="en")) for piece in pieces]
    parts.append(corpus.trainable(_pieces_in_other_languages(train)))
    return pd.concat(parts).drop(columns="is_new").drop_duplicates("text").reset_index(drop=True)


def balanced(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Draw up to `count` rows, of which 45% are offensive if the set has so many. Short rows come first."""
    rng = random.Random(0)
    ranks = [rng.expovariate(1) * max(len(text.encode()), USUAL_LENGTH) ** 2 for text in rows.text]
    # A set holds few threats, and so gives them all.
    shuffled = rows.assign(rank=ranks * ~(rows.severe > 0)).sort_values(["is_new", "rank"], kind="stable")
    is_offensive = shuffled[LABELS].max(axis=1) >= SWEARING
    offensive = shuffled[is_offensive].head(max(round(0.45 * count), count - (~is_offensive).sum()))
    clear = shuffled[~is_offensive].head(count - len(offensive))
    return pd.concat([offensive, clear]).drop(columns="rank")


def word_runs(texts: Iterable[str], per_text: int, longest: int) -> list[str]:
    """Cut distinct runs of up to `longest` words. The sets hold few texts as short as a line of chat."""
    runs: dict[str, None] = {}
    for text in texts:
        rng = random.Random(text)
        words = WORD.findall(text)
        for _ in range(per_text):
            size = rng.randint(1, longest)
            start = rng.randrange(max(len(words) - size, 0) + 1)
            runs["".join(words[start : start + size]).strip()] = None
    return [run for run in runs if run]


def _pieces_in_other_languages(train: pd.DataFrame) -> pd.DataFrame:
    """Give each language sentences and runs of words with no label, through which XLM-R can teach it."""
    sentences = train[(train.source == SENTENCES) & (train.text.str.len() <= LONGEST_ORDINARY)]
    parts = [sentences.sample(frac=1, random_state=0).groupby("language").head(SENTENCES_PER_LANGUAGE)]
    abuse = train[train.source.isin(LANGUAGE_SOURCES) & (train.offensive >= SWEARING)]
    for language, rows in abuse.groupby("language"):
        per_text = math.ceil(RUNS_PER_LANGUAGE / len(rows))
        runs = sorted(word_runs(rows.text, per_text, 7), key=text_hash)[:RUNS_PER_LANGUAGE]
        parts.append(pd.DataFrame({"text": runs, "source": "runs of words", "language": language}))
    return pd.concat(parts)


def _quiet_sentences(rows: pd.DataFrame) -> list[str]:
    """All of Toxic Spans is toxic. Without its unmarked sentences, its very style would seem so."""
    marked = rows[rows.spans.map(lambda spans: isinstance(spans, list) and bool(spans))]
    sentences = [
        sentence[0].strip()
        for text, spans in zip(marked.text, marked.spans, strict=True)
        for sentence in re.finditer(r"[^.!?\n]{30,120}[.!?]", text)
        if not set(range(*sentence.span())) & set(spans)
    ]
    return sentences[:1200]


def _bare_words(rows: pd.DataFrame) -> list[str]:
    """The words that abuse favours most, and as many others."""
    words = rows.text.str.lower().str.findall(r"\b[a-z]{3,}\b").map(set)
    uses = pd.DataFrame({"word": words, "is_abuse": rows[LABELS].max(axis=1) >= 0.5}).explode("word")
    counts = uses.groupby("word").is_abuse.agg(["sum", "size"]).query("size >= 3")
    rudeness = (counts["sum"] + 1) / (counts["size"] + 3)
    ranked = rudeness.sort_values(ascending=False, kind="stable").index
    ranked = ranked[[not LOADED_WORDS.search(word) for word in ranked]]
    return [*ranked[:RUDE_WORDS], *sorted(ranked[RUDE_WORDS:], key=text_hash)[:OTHER_WORDS]]


def _rated_negative_words() -> pd.DataFrame:
    """Wiegand's words are all negative, and raters said which of them abuse."""
    words = table("lexicons/wiegand/baseLexicon.txt", sep="\t", names=["word", "is_abusive"])
    text = words.word.str.partition("_")[0]
    return pd.DataFrame({"text": text, "source": "Wiegand's lexicon", "offensive": 0.9 * words.is_abusive})


def _rated_profanities() -> pd.DataFrame:
    """Surge's profanities, by how severe its raters found them. One that is only mild counts as swearing."""
    words = table("lexicons/surge/profanity_en.csv")
    words = words[words.text.str.contains("[a-z].*[a-z].*[a-z]")]
    is_slur = words.category_1.str.contains("racial|orientation|disability")
    is_mild = words.severity_description == "Mild"
    offensive = pd.Series(0.9, words.index).mask(is_mild, SWEARING).mask(is_slur & ~is_mild, 1.0)
    rows = pd.DataFrame({"text": words.text, "source": "Surge's lexicon", "offensive": offensive})
    return rows.assign(hate=(is_slur & ~is_mild).astype(float), profanity=0.9, threat=0.0, severe=0.0)
