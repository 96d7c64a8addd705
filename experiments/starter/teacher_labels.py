"""The teachers' logits, kept by each text's hash and with no text, so that a student needs no teacher."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash
from tqdm.auto import tqdm

from modeling_mil.atomic import staged

from .sources import LABELS

COMMITTED = Path(__file__).with_name("labels")
FIRST_TEACHER, DETOXIFY, XLM_R = (
    COMMITTED / f"{name}.parquet" for name in ("starter-0.2", "detoxify", "xlm-r")
)
STEPS_PER_LOGIT = 8  # a logit is stored in one byte
TEXTS_PER_SAVE = 8000

Teacher = Callable[[list[str]], pd.DataFrame]  # gives a row of logits for each text


def stored_logits(file: Path, texts: pd.Series) -> pd.DataFrame:
    """Look up each text's logits. They are NaN where the teacher was not asked."""
    known = pd.read_parquet(file) if file.exists() else pd.DataFrame(columns=LABELS, dtype=float)
    return known.reindex(_hashes(texts), columns=LABELS).set_axis(texts.index) / STEPS_PER_LOGIT


def add_logits(file: Path, texts: Iterable[str], teacher: Teacher) -> None:
    """Ask the teacher about the texts that `file` lacks. After a kill, the same call goes on."""
    known = pd.read_parquet(file) if file.exists() else pd.DataFrame()
    distinct = pd.Series(list(dict.fromkeys(texts)), dtype=object)
    new = list(distinct[~_hashes(distinct).isin(known.index)])
    for start in tqdm(range(0, len(new), TEXTS_PER_SAVE), file.stem):
        batch = new[start : start + TEXTS_PER_SAVE]
        steps = (teacher(batch) * STEPS_PER_LOGIT).round().clip(-127, 127).astype(np.int8)
        known = pd.concat([known, steps.set_axis(_hashes(batch))]).sort_index()
        with staged(file) as draft:
            known.to_parquet(draft, compression="zstd")


def text_hash(text: str) -> int:
    """Give the number that a text's logits are stored under."""
    return xxhash.xxh3_64_intdigest(text.encode())


def _hashes(texts: Iterable[str]) -> pd.Index:
    return pd.Index([*map(text_hash, texts)], np.uint64, name="hash")
