"""Asking the teachers: the English starter of release 0.2, Detoxify's model, and a fine-tuned XLM-R."""

from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import logit
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import modeling_mil
from modeling_mil.atomic import staged
from modeling_mil.model.configuration import MultiInstanceConfig
from modeling_mil.model.loading import load_encoder
from modeling_mil.model.modeling import BertForMultiInstanceClassification
from modeling_mil.model.processing import MultiInstanceProcessor
from modeling_mil.model.settings import WORST_MESSAGE

from .corpus import Corpus
from .drawing import balanced, drawn_rows
from .languages import LANGUAGE_SOURCES
from .sources import LABELS, SOURCES
from .teacher_labels import DETOXIFY, FIRST_TEACHER, XLM_R, Teacher, add_logits, stored_logits
from .training import WINDOW, Classifier, Settings, best_device, train
from .written_rows import written_rows

DETOXIFY_MODEL = "unitary/toxic-bert"
XLM_R_MODEL = "FacebookAI/xlm-roberta-base"
DETOXIFYS_NAMES = {"identity_hate": "hate", "obscene": "profanity"}
# Detoxify takes the very names of groups for hate, so it is not asked about these sets.
ABOUT_GROUPS = ["DynaHate", "Measuring Hate Speech", "Hatemoji", "EDOS", "Davidson", "Identity templates"]
DOUBT = -1.5  # the first teacher's logit above which the slower Detoxify is asked too
XLM_R_SETTINGS = Settings(batch_size=96, learning_rate=5e-5, word_learning_rate=0)
FROZEN_LAYERS = 4  # the lowest are what the languages share, and leaving them saves a fifth of the time
ROWS_PER_ENGLISH_SET = 6000  # or the starter's allowance, where that is more
ROWS_PER_OTHER_SET = 25_000
ONE_SIDED = ["Davidson", "Toxic Spans"]  # they hold no clear rows, and so get no more than that allowance
NOT_HATE = 0.15  # the overall label of a row that people only called "not hate", and which may be rude
SHORT = 60  # characters


def ask_english_teachers(corpus: Corpus, first_teacher: str) -> None:
    """Label the drawn English texts. `first_teacher` is the folder of `mil export starter` in release 0.2."""
    rows = drawn_rows(corpus).dropna(subset="english")
    add_logits(FIRST_TEACHER, rows.english, teacher_of(first_teacher))
    is_doubted = (stored_logits(FIRST_TEACHER, rows.english).offensive > DOUBT) | (rows.offensive > 0.3)
    doubted = rows.english[is_doubted & ~rows.source.isin(ABOUT_GROUPS)]
    add_logits(DETOXIFY, doubted, teacher_of(DETOXIFY_MODEL))


def teacher_of(model: str, backend: str = "auto") -> Teacher:
    """Make a teacher of anything that `load()` takes."""
    scorer = modeling_mil.load(model, backend)

    def logits(texts: list[str]) -> pd.DataFrame:
        scores = pd.DataFrame(scorer.score_batch(texts))
        scores = scores.rename(columns={"score": "offensive", **DETOXIFYS_NAMES})
        return logit(scores.filter(LABELS).clip(1e-7, 1 - 1e-7))

    return logits


def ask_xlm_r(corpus: Corpus, work_dir: Path, threads: int, seed: int) -> None:
    """Fine-tune XLM-R, and then have it label the drawn texts."""
    folder = work_dir / "xlm-r"
    if not folder.exists():
        encoder: Any = load_encoder(XLM_R_MODEL, add_pooling_layer=False)
        encoder.embeddings.requires_grad_(False)
        encoder.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)
        model = Classifier(encoder, Tokenizer.from_pretrained(XLM_R_MODEL)).to(best_device())
        train(model, xlm_r_rows(corpus, seed), XLM_R_SETTINGS, work_dir / "xlm-r.pt", threads)
        _save_overall_score(model.cpu(), folder)
    rows = drawn_rows(corpus)
    # A longer English text that people labelled has three opinions already, and would take much of the time.
    is_settled = (rows.language == "en") & rows.offensive.notna() & (rows.text.str.len() > SHORT)
    add_logits(XLM_R, rows.text[~is_settled], teacher_of(str(folder), backend="onnx"))


def _save_overall_score(trained: Classifier, folder: Path) -> None:
    """Save the model as a checkpoint with no categories, so that `load()` can run it in int8."""
    config = MultiInstanceConfig(
        encoder_config=trained.encoder.config.to_diff_dict(),
        fusion=WORST_MESSAGE,
        pooling="mean",
        window=WINDOW,
        is_trained=True,
    )
    model: Any = BertForMultiInstanceClassification(config, trained.encoder)
    model.head.classifier.load_state_dict(
        {kind: rows[:1] for kind, rows in trained.head.state_dict().items()}
    )
    model.processor = MultiInstanceProcessor(AutoTokenizer.from_pretrained(XLM_R_MODEL))
    with staged(folder) as draft:
        model.save_pretrained(draft)


def xlm_r_rows(corpus: Corpus, seed: int) -> pd.DataFrame:
    """People's rows and written ones. No other teacher has a say, so that this one errs differently."""
    labelled = corpus.train.dropna(subset=LABELS, how="all").assign(is_new=True)
    counts = {name: max(source.allowance, ROWS_PER_ENGLISH_SET) for name, source in SOURCES.items()}
    counts |= dict.fromkeys(LANGUAGE_SOURCES, ROWS_PER_OTHER_SET)
    counts |= {name: SOURCES[name].allowance for name in ONE_SIDED}
    public = pd.concat(balanced(labelled[labelled.source == name], count) for name, count in counts.items())
    # Without this, a hate set would teach the overall score that every text about a group is offensive.
    is_not_hate = public.offensive.isna() & (public.hate == 0)
    public["offensive"] = public.offensive.mask(is_not_hate, NOT_HATE)
    written = corpus.trainable(written_rows(6, seed).query("split == 'train'"))
    return pd.concat([public, written], ignore_index=True).sample(frac=1, random_state=seed)
