import random

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel

from experiments.starter import mix, training
from experiments.starter.calibration import category_scale
from experiments.starter.figures import span_f1
from experiments.starter.sources import LABELS
from experiments.starter.written_rows import templates, written_rows
from tests import toys


def written_text():
    """All that the English templates and their lists hold."""
    english = [own for own in templates(with_late=True) if own.language == "en"]
    words = (word for own in english[0].lists.values() for word in own)
    return " ".join([*words, *(own.text for own in english)]).lower()


def toy_rows(source, count):
    chance = random.Random(count)
    texts = [toys.planted_text(chance, number % 2) for number in range(count)]
    labels = {name: [float("clown" in text) for text in texts] for name in LABELS}
    spans = [
        list(range(text.find("clown"), text.find("clown") + 5)) if "clown" in text else [] for text in texts
    ]
    return pd.DataFrame(
        {
            "text": texts,
            "source": source,
            "weight": 1.0,
            "spans": spans,
            "vector": None,
            "plain": None,
            **labels,
        }
    )


def toy_student(**settings):
    torch.manual_seed(0)
    config = toys.encoder_config()
    config.num_hidden_layers = training.EARLY_LAYERS + 1
    encoder = AutoModel.from_config(config, add_pooling_layer=False)
    tokenizer = toys.tokenizer().backend_tokenizer
    tokenizer.post_processor = None
    student = training.Student(encoder, tokenizer, own := training.Settings(window=32, **settings))
    student.bf16 = False
    return student, own


def test_a_student_learns_and_a_finished_stage_is_not_trained_again(tmp_path):
    rows, results = toy_rows("OLID", 400), []
    for _ in range(2):
        student, settings = toy_student(batch_size=8, learning_rate=3e-3, head_learning_rate=0.03)
        before = student.loss(rows[:40]).item()
        minutes = training.train(student, settings, rows, tmp_path / "state.pt", (1, 0))
        results.append((minutes, student.loss(rows[:40]).item()))
    assert results[0] == results[1] and results[0][1] < before / 2


def test_an_unknown_label_adds_no_loss():
    student, _ = toy_student()
    student.loss(toy_rows("OLID", 8).assign(spans=None, hate=np.nan)).backward()
    assert (student.head.weight.grad.abs().sum(1) == 0).tolist() == [name == "hate" for name in LABELS]


def test_a_frame_costs_as_much_as_it_moves_a_line_that_is_not_plainly_clear():
    student, _ = toy_student()
    torch.nn.init.zeros_(student.head.weight)
    plain, weights = pd.Series([None, "you clown"]), sum(training.LABEL_WEIGHTS.values())

    def cost(of_plain, of_framed):
        torch.nn.init.constant_(student.head.bias, of_plain)
        return student._unsteadiness(torch.full((2, len(LABELS)), of_framed), plain).item() / weights

    assert [cost(2, 2.0), cost(2, -1.0), cost(2, 2.5)] == pytest.approx([0, 2.5, 0.125])
    assert [cost(-6, -9.0), cost(-6, -3.0), cost(-6, 0.5)] == pytest.approx([0, 0, 2.5])


def test_a_scale_makes_a_score_a_chance_among_equal_classes():
    labels = np.r_[np.ones(2000), np.zeros(8000)]
    logits = pd.Series(np.random.default_rng(0).normal(3 + 2 * labels))  # the odds are exp(2 z - 8)
    scale = category_scale(pd.DataFrame({"source": "OLID", "insult": labels}), logits, "insult")
    assert (scale.slope, scale.shift) == pytest.approx((2, -8), rel=0.07)


def test_a_held_out_text_is_dropped_however_it_is_spelt():
    rows = pd.DataFrame({"text": ["@USER You CLOWN!", "you &amp; me", "you clown 🤡", "you clowns"]})
    assert list(mix.without(rows, {*map(mix.normalised, ["you clown", "You & me."])}).text) == [
        "you clown 🤡",
        "you clowns",
    ]


def test_every_written_template_is_filled_in():
    rows = written_rows(3, per_late=3)
    assert not rows.text.str.contains(r"[{}|]").any() and {0, 1} < set(rows.offensive)


def test_span_f1_on_a_worked_example():
    found = [[{"start": 0, "end": 4}], [], []]
    assert span_f1(found, [[2, 3, 4, 5], [], [1]]) == pytest.approx((0.5 + 1 + 0) / 3)
