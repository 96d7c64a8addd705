"""The mix that the tiny starter trains on: the starter's own, and many more texts that the starter labels."""

import random
from pathlib import Path

import pandas as pd
from scipy.special import expit

from .corpus import Corpus
from .drawing import word_runs
from .mix import SUREST, with_written_rows
from .sources import LABELS
from .teacher_labels import Teacher, add_logits, stored_logits, text_hash

LONGEST_RUN = 6  # words
RUNS_PER_TEXT = 12
MADE = ["written", "planted", "disguised", "repeated", "framed", "long"]


def tiny_mix(
    corpus: Corpus, starters_mix: pd.DataFrame, starter: Teacher, runs: int, work_dir: Path, seed: int
) -> pd.DataFrame:
    """Add the labelled rows that the starter had no time for, and that many `runs` of words."""
    public = starters_mix[~starters_mix.source.isin(MADE)]
    surplus = corpus.train[~corpus.train.text.isin(public.text) & corpus.train.offensive.notna()]
    texts = [*public.text, *surplus.text]
    chosen = sorted(word_runs(texts, RUNS_PER_TEXT, LONGEST_RUN), key=text_hash)[:runs]
    pieces = corpus.trainable(pd.DataFrame({"text": chosen, "source": "runs of words"}))
    add_logits(work_dir / "starter-labels.parquet", pieces.text, starter)
    pieces[LABELS] = expit(stored_logits(work_dir / "starter-labels.parquet", pieces.text))
    pieces[LABELS] = pieces[LABELS].clip(SUREST / 5)

    rng = random.Random(seed)
    labelled = pd.concat([public, surplus], ignore_index=True)
    # Each pass has written and made rows of its own, so that the model can't learn them by heart.
    passes = [pd.concat([with_written_rows(labelled, corpus, rng), pieces]) for _ in range(2)]
    return pd.concat(rows.sample(frac=1, random_state=rng.getrandbits(32)) for rows in passes)
