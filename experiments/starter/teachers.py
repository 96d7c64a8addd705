"""Asking the teachers: the English starter of release 0.2, Detoxify's model, and a fine-tuned XLM-R."""

from pathlib import Path

import pandas as pd
import torch
from scipy.special import logit
from tokenizers import Tokenizer

import modeling_mil
from modeling_mil.model.parts import load_encoder

from .corpus import LABELLED_SOURCES, Corpus
from .drawing import balanced, drawn_rows
from .sources import LABELS
from .teacher_labels import DETOXIFY, FIRST_TEACHER, XLM_R, Teacher, add_logits, stored_logits
from .training import Classifier, Settings, best_device, train

DETOXIFY_MODEL = "unitary/toxic-bert"
XLM_R_MODEL = "FacebookAI/xlm-roberta-base"
DETOXIFYS_NAMES = {"identity_hate": "hate", "obscene": "profanity"}
# Detoxify takes the very names of groups for hate, so it is not asked about these sets.
ABOUT_GROUPS = ["DynaHate", "Measuring Hate Speech", "Hatemoji", "EDOS", "Davidson", "Identity templates"]
DOUBT = -1.5  # the first teacher's logit above which the slower Detoxify is asked too
XLM_R_SETTINGS = Settings(batch_size=48, learning_rate=4e-5, word_learning_rate=0)
XLM_R_ROWS_PER_SET = 16_000
TEXTS_PER_PASS = 64


def ask_english_teachers(corpus: Corpus, first_teacher: str) -> None:
    """Label the drawn English texts. `first_teacher` is the folder of `mil export starter` in release 0.2."""
    rows = drawn_rows(corpus).dropna(subset="english")
    add_logits(FIRST_TEACHER, rows.english, teacher_of(first_teacher))
    is_doubted = (stored_logits(FIRST_TEACHER, rows.english).offensive > DOUBT) | (rows.offensive > 0.3)
    doubted = rows.english[is_doubted & ~rows.source.isin(ABOUT_GROUPS)]
    add_logits(DETOXIFY, doubted, teacher_of(DETOXIFY_MODEL))


def teacher_of(model: str) -> Teacher:
    """Make a teacher of anything that `load()` takes."""
    scorer = modeling_mil.load(model)

    def logits(texts: list[str]) -> pd.DataFrame:
        scores = pd.DataFrame(scorer.score_batch(texts))
        scores = scores.rename(columns={"score": "offensive", **DETOXIFYS_NAMES})
        return logit(scores.filter(LABELS).clip(1e-7, 1 - 1e-7))

    return logits


def ask_xlm_r(corpus: Corpus, work_dir: Path, threads: int, seed: int) -> None:
    """Fine-tune XLM-R on the rows that people labelled, and then label every drawn text with it."""
    labelled = corpus.train.dropna(subset=LABELS, how="all").assign(is_new=True)
    parts = [balanced(labelled[labelled.source == name], XLM_R_ROWS_PER_SET) for name in LABELLED_SOURCES]
    rows = pd.concat(parts).sample(frac=1, random_state=seed)
    encoder = load_encoder(XLM_R_MODEL, add_pooling_layer=False)
    model = Classifier(encoder, Tokenizer.from_pretrained(XLM_R_MODEL)).to(best_device())
    train(model, rows, XLM_R_SETTINGS, work_dir / "xlm-r.pt", threads)

    @torch.no_grad()
    def logits(texts: list[str]) -> pd.DataFrame:
        ordered = model.tokenized(pd.DataFrame({"text": texts}))
        starts = range(0, len(ordered), TEXTS_PER_PASS)
        passes = [model(list(ordered.tokens[start : start + TEXTS_PER_PASS]))[0] for start in starts]
        return pd.DataFrame(torch.cat(passes).cpu().numpy(), ordered.index, LABELS).sort_index()[
            ["offensive"]
        ]

    torch.set_num_threads(threads)
    add_logits(XLM_R, drawn_rows(corpus).text, logits)
