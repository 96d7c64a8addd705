import random

import numpy as np
import pandas as pd
import pytest

from experiments.starter import mix, packing, training
from experiments.starter.figures import span_f1
from experiments.starter.sources import LABELS
from experiments.starter.written_rows import FINISHING, written_rows
from modeling_mil.hub.starter_weights import merged
from tests import toys


def toy_rows(source, count):
    chance = random.Random(count)
    texts = [toys.planted_text(chance, number % 2) for number in range(count)]
    labels = {name: [float("clown" in text) for text in texts] for name in LABELS}
    spans = [
        list(range(text.find("clown"), text.find("clown") + 5)) if "clown" in text else [] for text in texts
    ]
    return pd.DataFrame({"text": texts, "source": source, "weight": 1.0, "spans": spans, **labels})


def test_a_packed_student_scores_and_highlights_what_it_learned(encoder_dir, tmp_path):
    settings = training.Settings(
        str(encoder_dir), batch_size=8, learning_rate=3e-3, head_learning_rate=0.03, window=32
    )
    student = training.Student(settings)
    training.train(student, settings, toy_rows("OLID", 600), tmp_path / "state.pt")
    figures = packing.pack(
        student, settings, pd.concat([toy_rows("OLID", 60), toy_rows("Toxic Spans", 40)]), tmp_path
    )
    assert figures["highlights_f1"] > 0.9 and figures["auc"]["OLID, offensive"] == 1
    texts = ["nice shot", "see you c l o w n today"]
    [bag] = merged(tmp_path).predict([texts], precision="fp32", highlights=True)
    student.bf16 = False
    expected = student(student.tokenizer.encode_batch(texts))[0][:, 0].sigmoid().tolist()
    assert toys.scores([bag])[1:] == pytest.approx(expected, abs=0.01)
    assert [
        [(own["start"], own["end"]) for own in message["highlights"]] for message in bag["instances"]
    ] == [[], [(8, 17)]]


def test_an_unknown_label_adds_no_loss(encoder_dir):
    student, rows = (
        training.Student(training.Settings(str(encoder_dir))),
        toy_rows("OLID", 8).assign(spans=None),
    )
    student.loss(rows.assign(hate=np.nan)).backward()
    assert (student.head.weight.grad.abs().sum(1) == 0).tolist() == [name == "hate" for name in LABELS]


def test_a_held_out_text_is_dropped_however_it_is_spelt():
    rows = pd.DataFrame({"text": ["@USER You CLOWN!", "you &amp; me", "you clown 🤡", "you clowns"]})
    assert list(mix.without(rows, ["you clown", "You & me."]).text) == ["you clown 🤡", "you clowns"]


def test_every_written_template_is_filled_in():
    rows = pd.concat([written_rows(5), written_rows(5, folder=FINISHING)])
    assert not rows.text.str.contains(r"[{}|]").any() and set(rows.offensive) == {0, 0.7, 1}


def test_span_f1_on_a_worked_example():
    found = [[{"start": 0, "end": 4}], [], []]
    assert span_f1(found, [[2, 3, 4, 5], [], [1]]) == pytest.approx((0.5 + 1 + 0) / 3)
