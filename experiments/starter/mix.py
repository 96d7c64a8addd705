"""The one mix that the starter trains on: its rows, and the soft labels that it learns."""

import random

import numpy as np
import pandas as pd
from scipy.special import expit

from .corpus import Corpus
from .drawing import ORDINARY_ROWS, drawn_rows
from .made_rows import disguised_rows, framed_rows, long_rows, planted_rows, repeated_rows
from .sources import CATEGORIES, LABELS
from .teacher_labels import DETOXIFY, FIRST_TEACHER, XLM_R, stored_logits
from .written_rows import written_rows

PEOPLES_SHARE = 0.5  # of a label that both people and the teachers gave
MOST_FOR_SWEARING = 0.62  # so that swearing at nobody ranks below abuse
RARELY_GRAVE = 0.03  # no set of another language says which of its abuse is grave, and little of it is
PLAINLY_CLEAR = 0.04
# Of the plainly clear rows, the shares that are kept. They are many, and each teaches little.
PLAIN_SHARES = dict.fromkeys(ORDINARY_ROWS, 0.3) | {"Twitch": 0.7, "Reddit": 0.15, "subtitles": 0.4}
SUREST = 0.005  # no label is nearer to 0 or 1, so that the easy rows stop pulling


def starter_mix(corpus: Corpus, seed: int) -> pd.DataFrame:
    """Public rows, written rows and rows made from both, in a random order."""
    rng = random.Random(seed)
    public = with_soft_labels(drawn_rows(corpus))
    kept_share = public.source.map(PLAIN_SHARES).where(public.offensive < PLAINLY_CLEAR).fillna(1)
    public = public[np.random.default_rng(seed).random(len(public)) < kept_share]
    return with_written_rows(public, corpus, rng).sample(frac=1, random_state=seed)


def with_written_rows(public: pd.DataFrame, corpus: Corpus, rng: random.Random) -> pd.DataFrame:
    """Add what the public sets lack: contrast pairs, rare words, disguises, and abuse in long messages."""
    written = written_rows(18, rng.getrandbits(32)).query("split == 'train'")
    rows = pd.concat([public, corpus.trainable(written)], ignore_index=True)
    made = [
        planted_rows(rows, 8, rng),
        disguised_rows(rows, 4000, rng),
        repeated_rows(rows, 1500, rng),
        framed_rows(rows, 6500, rng),
        long_rows(rows, 2800, rng),
    ]
    rows = pd.concat([rows, corpus.trainable(pd.concat(made))], ignore_index=True)
    rows[LABELS] = rows[LABELS].clip(SUREST, 1 - 3 * SUREST)
    return rows[["text", "source", "language", "spans", *LABELS]]


def with_soft_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Give each row the labels that the starter learns: people's and the teachers', with a few rules."""
    taught = teachers_scores(rows)
    labels = blended(rows[LABELS], taught)
    # The teachers take a group's name for hate more often than people do.
    is_not_hate = rows.offensive.isna() & (rows.hate == 0) & (taught.hate > 0.5)
    labels.loc[is_not_hate, "offensive"] /= 2
    only_swears = (labels.profanity > 0.5) & (
        labels[["insult", "threat", "hate", "sexual"]].max(axis=1) < 0.3
    )
    labels.loc[only_swears, "offensive"] = labels.offensive.clip(upper=MOST_FOR_SWEARING)
    labels["severe"] = labels.severe.mask(labels.severe.isna() & (labels.threat < 0.15), 0)
    labels["severe"] = labels.severe.mask(labels.severe.isna() & rows.english.isna(), RARELY_GRAVE)
    return rows.assign(**labels).dropna(subset="offensive")


def blended(peoples: pd.DataFrame, taught: pd.DataFrame) -> pd.DataFrame:
    """Mix people's labels with a teacher's. Where only one side gave a label, that label stands."""
    return (PEOPLES_SHARE * peoples + (1 - PEOPLES_SHARE) * taught).fillna(peoples).fillna(taught)


def teachers_scores(rows: pd.DataFrame) -> pd.DataFrame:
    """Join the teachers' logits. The English teachers read a translation's English side."""
    english = rows.english.fillna("")
    first = stored_logits(FIRST_TEACHER, english)
    # Where Detoxify was not asked, it is taken to say what it usually does. This line and the weights below
    # are regressions on the validation rows of four sets that neither teacher had seen.
    detoxify = stored_logits(DETOXIFY, english).offensive.fillna(1.3 * first.offensive - 1.5)
    joined = 0.8 * first.offensive + 0.26 * detoxify + 0.3
    overall = pd.concat([joined, stored_logits(XLM_R, rows.text).offensive], axis=1).mean(axis=1)
    # A category sinks with the overall logit, where the other teachers hear less offence than the first.
    categories = first[CATEGORIES].add((overall - first.offensive).clip(upper=0), axis=0)
    return expit(categories.assign(offensive=overall)[LABELS])
