"""The mix that the tiny starter trains on: the starter's own, and many more texts that the starter labels."""

import random
from pathlib import Path

import pandas as pd
from scipy.special import expit

from .corpus import Corpus
from .drawing import word_runs
from .mix import SUREST, blended, with_written_rows
from .sources import LABELS
from .teacher_labels import Teacher, add_logits, stored_logits, text_hash

LONGEST_RUN = 6  # words
RUNS_PER_TEXT = 3
PASSES = 2
MADE = ["written", "planted", "disguised", "repeated", "framed", "long"]


def tiny_mix(
    corpus: Corpus, starters_mix: pd.DataFrame, starter: Teacher, runs: int, work_dir: Path, seed: int
) -> pd.DataFrame:
    """Add the rows that the starter had no time for, and that many `runs` of words, with its labels."""
    public = starters_mix[~starters_mix.source.isin(MADE)]
    surplus = corpus.train[~corpus.train.text.isin(public.text)]
    all_runs = word_runs([*public.text, *surplus.text], RUNS_PER_TEXT, LONGEST_RUN)
    chosen = sorted(all_runs, key=text_hash)[:runs]
    pieces = corpus.trainable(pd.DataFrame({"text": chosen, "source": "runs of words"}))
    stored = work_dir / "starter-labels.parquet"
    add_logits(stored, [*surplus.text, *pieces.text], starter)
    pieces[LABELS] = expit(stored_logits(stored, pieces.text)).clip(SUREST / 5)
    surplus = surplus.assign(**blended(surplus[LABELS], expit(stored_logits(stored, surplus.text))))

    rng = random.Random(seed)
    whole_texts = pd.concat([public, surplus], ignore_index=True)
    # Each pass has runs of words, written rows and made rows of its own, so that none is learned by heart.
    passes = [
        pd.concat([with_written_rows(whole_texts, corpus, rng), pieces[number::PASSES]])
        for number in range(PASSES)
    ]
    return pd.concat(rows.sample(frac=1, random_state=rng.getrandbits(32)) for rows in passes)
