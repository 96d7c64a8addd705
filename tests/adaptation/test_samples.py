import itertools

import numpy as np
import pytest

import modeling_mil
from modeling_mil.adaptation.forecast import forecast
from modeling_mil.adaptation.learning import learn
from modeling_mil.adaptation.material import Material
from modeling_mil.adaptation.readings import Readings
from modeling_mil.evaluation.against_starter import NO_GAIN, TOO_FEW

OPENINGS = ["you", "hello", "thanks", "go away", "nice one", "shut up", "well played", "listen", "bye", "ok"]
NAMES = ["idiot", "mate", "moron", "team", "loser", "friend", "turnip", "captain", "clown", "everyone"]
TEXTS = [" ".join(words) for words in itertools.product(OPENINGS, NAMES, ["", "again"])]


@pytest.fixture(scope="module")
def learned_from():
    readings = Readings.of(modeling_mil.load().linear, TEXTS)

    def learned(labels):
        decisions = [
            [{"bag_id": str(number), "instance_key": "", "text": text, "label": int(label), "weight": 10.0}]
            for number, (text, label) in enumerate(zip(TEXTS, labels, strict=True))
        ]
        material = Material.of([], {}, decisions)
        return learn(material, readings.only([*map(TEXTS.index, material.texts)]), {})

    return learned


@pytest.mark.parametrize("seed", [0, 9, 19, 22])  # on the last three, a fit seems to gain
def test_random_labels_change_nothing_even_when_a_fit_is_lucky(learned_from, seed):
    learned = learned_from(np.random.default_rng(seed).random(len(TEXTS)) < 0.2)
    assert (learned.corrections, learned.samples.moved) == ([], 0)
    assert forecast(learned.samples)["verdict"] in (NO_GAIN, TOO_FEW)


def test_labels_that_the_model_knows_nothing_of_are_learned_when_they_have_a_rule(learned_from):
    labels = np.array([text.endswith("again") for text in TEXTS])
    lesson = learned_from(labels).samples
    assert np.mean(lesson.after[lesson.labels.is_abuse]) > np.mean(lesson.after[~lesson.labels.is_abuse]) + 2
