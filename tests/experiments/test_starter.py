import random

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel

from experiments.starter import mix, training
from experiments.starter.calibration import category_scale
from experiments.starter.corpus import Corpus, normalised
from experiments.starter.figures import span_f1
from experiments.starter.sources import LABELS
from experiments.starter.written_rows import templates, written_rows
from tests import toys


def written_text():
    """All that the English templates and their lists hold."""
    english = [template for template in templates() if template.language == "en"]
    words = (word for listed in english[0].lists.values() for word in listed)
    return " ".join([*words, *(template.text for template in english)]).lower()


def toy_rows(source, count):
    rng = random.Random(count)
    texts = [toys.planted_text(rng, number % 2) for number in range(count)]
    labels = {name: [float("clown" in text) for text in texts] for name in LABELS}
    spans = [
        list(range(text.find("clown"), text.find("clown") + 5)) if "clown" in text else [] for text in texts
    ]
    return pd.DataFrame(
        {
            "text": texts,
            "source": source,
            "spans": spans,
            **labels,
        }
    )


def toy_student():
    torch.manual_seed(0)
    encoder = AutoModel.from_config(toys.encoder_config(), add_pooling_layer=False)
    tokenizer = toys.tokenizer().backend_tokenizer
    tokenizer.post_processor = None
    return training.Classifier(encoder, tokenizer)


def test_a_student_learns_and_a_finished_run_is_not_trained_again(tmp_path):
    rows = toy_rows("OLID", 800)
    settings = training.Settings(8, learning_rate=3e-3, word_learning_rate=0.03, head_learning_rate=0.03)
    results = []
    for _ in range(2):
        student = toy_student()
        some = student.tokenized(rows[:40])
        before = student.loss(some).item()
        minutes = training.train(student, rows, settings, tmp_path / "state.pt", threads=2)
        results.append((minutes, student.loss(some).item()))
    assert results[0] == results[1] and results[0][1] < before / 2


def test_an_unknown_label_adds_no_loss():
    student = toy_student()
    student.loss(student.tokenized(toy_rows("OLID", 8).assign(spans=None, hate=np.nan))).backward()
    assert (student.head.weight.grad.abs().sum(1) == 0).tolist() == [name == "hate" for name in LABELS]


def test_a_label_is_half_the_peoples_and_half_the_teachers(monkeypatch):
    rows = toy_rows("OLID", 3).assign(english="text", offensive=[1, 0, np.nan])
    monkeypatch.setattr(mix, "teachers_scores", lambda rows: pd.DataFrame(0.4, rows.index, LABELS))
    assert list(mix.with_soft_labels(rows).offensive) == pytest.approx([0.7, 0.2, 0.4])


def test_a_scale_makes_a_score_a_chance_among_equal_classes():
    labels = np.r_[np.ones(2000), np.zeros(8000)]
    logits = pd.Series(np.random.default_rng(0).normal(3 + 2 * labels))  # the odds are exp(2 z - 8)
    scale = category_scale(pd.DataFrame({"source": "OLID", "insult": labels}), logits, "insult")
    assert (scale.slope, scale.shift) == pytest.approx((2, -8), rel=0.07)


def test_a_held_out_text_is_dropped_however_it_is_spelt():
    rows = pd.DataFrame({"text": ["@USER You CLOWN!", "you &amp; me", "you clown 🤡", "you clowns"]})
    corpus = Corpus(rows, rows, rows, {*map(normalised, ["you clown", "You & me."])})
    assert list(corpus.trainable(rows).text) == [
        "you clown 🤡",
        "you clowns",
    ]


def test_every_written_template_is_filled_in():
    rows = written_rows(3)
    assert not rows.text.str.contains(r"[{}|]").any() and {0, 1} < set(rows.offensive)


def test_span_f1_on_a_worked_example():
    found = [[{"start": 0, "end": 4}], [], []]
    assert span_f1(found, [[2, 3, 4, 5], [], [1]]) == pytest.approx((0.5 + 1 + 0) / 3)
