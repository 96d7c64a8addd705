"""Rows made from other rows.

Offensive and clear ones are changed alike, so that no change tells the label.
"""

import random
from collections import defaultdict

import pandas as pd

from ..public_files import files_in, public_file
from .disguises import disguised
from .drawing import word_runs
from .sources import LABELS
from .written_rows import FRAME, LINE, labels_of, templates

SHORT = 70  # characters
LONG = 400  # characters; about a window
UNSPACED = ("ja", "zh")


def disguised_rows(rows: pd.DataFrame, count: int, rng: random.Random) -> pd.DataFrame:
    """A line as someone who dodges a filter would spell it."""
    chosen = _short_and_sure(rows[rows.text.map(str.isascii)], count, rng)
    return chosen.assign(text=[disguised(text, rng) for text in chosen.text], source="disguised")


def repeated_rows(rows: pd.DataFrame, count: int, rng: random.Random) -> pd.DataFrame:
    """A word or an emote several times over, which is no ruder than once. Most of these are clear."""
    tiny = rows[rows.text.str.len() <= 12]
    chosen = _short_and_sure(tiny, count, rng, offensive_share=0.2)
    texts = [" ".join([text] * rng.randint(2, 7)) for text in chosen.text]
    return chosen.assign(text=texts, source="repeated")


def framed_rows(rows: pd.DataFrame, count: int, rng: random.Random) -> pd.DataFrame:
    """A line inside a written frame, or beside another line that is harmless."""
    frames = defaultdict(list)
    for template in templates():
        if template.labels == [FRAME]:
            frames[template.language].append(template)
    fillers = _harmless_lines(rows, 8, SHORT)

    def framed(text: str, language: str) -> str:
        if rng.random() < 0.5:
            return rng.choice(frames[language]).filled(rng).replace(LINE, text.rstrip("."))
        parts = [text, rng.choice(fillers[language])]
        return rng.choice([" ", " ", ", ", ". "]).join(rng.sample(parts, 2))

    chosen = _short_and_sure(rows, count, rng)
    return chosen.assign(text=[*map(framed, chosen.text, chosen.language)], source="framed")


def long_rows(rows: pd.DataFrame, count: int, rng: random.Random) -> pd.DataFrame:
    """Harmless lines around one more line, whose labels the whole takes.

    A mean would water that line down.
    """
    fillers = _harmless_lines(rows, 25, 130)

    def surrounded(text: str, language: str) -> str:
        parts = rng.choices(fillers[language], k=rng.randint(2, 10))
        while len(" ".join([*parts, text]).encode()) > LONG - 40:
            parts.pop()
        parts.insert(rng.randint(0, len(parts)), text)
        return " ".join(part + "." * part[-1].isalnum() for part in parts)

    chosen = _short_and_sure(rows[rows.language.isin(fillers)], count, rng, offensive_share=0.6)
    return chosen.assign(text=[*map(surrounded, chosen.text, chosen.language)], source="long")


def planted_rows(rows: pd.DataFrame, per_word: int, rng: random.Random) -> pd.DataFrame:
    """Each language's insults, swear words and harmless words, alone and inside its everyday sentences.

    Most languages have too few labelled rows to teach their words one by one.
    """
    sentences = _harmless_lines(rows, 6, SHORT)
    lists_by_language = {
        template.language: template.lists for template in templates() if template.language != "en"
    }
    planted = []
    for language, lists in lists_by_language.items():
        everyday = " ".join(sentences[language]).casefold()
        # A word that everyday sentences hold too has a harmless meaning.
        insults = [word for word in lists["rude"] if word.casefold() not in everyday]
        swearing = [word for word in _listed_words(language) if word.casefold() not in everyday]
        harmless = word_runs(sentences[language], 1, 2)
        harmless = rng.sample(harmless, min(len(harmless), len(insults) // 2))
        for kind, words, copies in [
            ("insult", insults, per_word),
            ("profanity", lists["swear"], per_word),
            ("profanity", swearing, 0),
            ("clear", [*lists["slang"], *harmless], per_word),
        ]:
            for word in words:
                hosts = rng.choices(sentences[language], k=copies)
                texts = [word, *(_planted(word, host, language, rng) for host in hosts)]
                labels = labels_of(word, [kind], language)
                planted += [{"text": text, "language": language, **labels} for text in texts]
    return pd.DataFrame(planted).assign(source="planted")


def _planted(word: str, sentence: str, language: str, rng: random.Random) -> str:
    gap = rng.choice(["", " "] if language in UNSPACED else [" ", " ", ", "])
    words = sentence.rstrip(".。").split()
    place = rng.choice([0, len(words), len(words), rng.randint(0, len(words))])
    return gap.join(filter(None, [" ".join(words[:place]), word, " ".join(words[place:])]))


def _listed_words(language: str) -> list[str]:
    """The public lists of bad words are unrated and mostly sexual, so their words count as swearing."""
    names = [name for name in files_in("lexicons/ldnoobw") if name.endswith(f"/{language}")]
    return [word for name in names for word in public_file(name).read_text(encoding="utf-8").splitlines()]


def _short_and_sure(
    rows: pd.DataFrame, count: int, rng: random.Random, offensive_share: float = 0.5
) -> pd.DataFrame:
    short = rows[rows.text.str.len().between(2, SHORT)]
    sides = [(short.offensive > 0.85, offensive_share), (short.offensive < 0.05, 1 - offensive_share)]
    chosen = pd.concat(
        short[is_side].sample(round(share * count), replace=True, random_state=rng.getrandbits(32))
        for is_side, share in sides
    )
    return chosen[["text", "language", *LABELS]]


def _harmless_lines(rows: pd.DataFrame, shortest: int, longest: int) -> dict[str, list[str]]:
    """By language."""
    is_harmless = (rows.offensive < 0.04) & ~(rows[LABELS].max(axis=1) > 0.2)
    chosen = rows[is_harmless & rows.text.str.len().between(shortest, longest)]
    return {str(language): list(texts) for language, texts in chosen.groupby("language").text}
