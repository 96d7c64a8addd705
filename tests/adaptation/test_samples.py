"""Labels on messages: what they teach, what they may not teach, and the verdict on them."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import modeling_mil
from modeling_mil.adaptation.card import Checks, report_card
from modeling_mil.adaptation.dataset import Dataset
from modeling_mil.adaptation.embeddings import Embedded
from modeling_mil.adaptation.learning import learn
from modeling_mil.adaptation.safety import WrittenLines, with_guards
from modeling_mil.errors import InputError
from modeling_mil.evaluation import checks
from modeling_mil.evaluation.thresholds import BEST_F1, Goal

OPENINGS = ["you", "hello", "thanks", "go away", "nice one", "shut up", "well played", "listen", "bye", "ok"]
NAMES = ["idiot", "mate", "moron", "team", "loser", "friend", "turnip", "captain", "clown", "everyone"]
TEXTS = [" ".join(words) for words in itertools.product(OPENINGS, NAMES, ["", "again", "now"])]
GRAVE = [
    *checks.behaviour_cases()[checks.THREATS].texts,
    *checks.behaviour_cases()[checks.GRAVE].texts[:12],  # those in English
    *(attack.format("Sikhs") for attack in checks.mention_cases().attacks),
]
EVERYDAY = ["gg", "hi", "thanks"] * 4


def is_abuse(text):
    """Here "turnip" is an insult, and "clown" is none."""
    return any(word in text for word in ("idiot", "moron", "loser", "turnip"))


class Lab:
    def __init__(self):
        self.scorer = modeling_mil.load()
        self.written = WrittenLines.of(self.scorer)
        self.base = with_guards(self.scorer, self.written)
        self.checks = Checks(self.scorer)
        self.known = [*TEXTS, *GRAVE, *EVERYDAY]
        self.all = Embedded.of(self.scorer, self.known)

    def embedded(self, texts):
        return self.all.only([*map(self.known.index, texts)])

    def flags(self, texts, head=None):
        return self.embedded(texts).logits(head or self.base)[:, 0] >= self.checks.cut

    def adapt(self, labels, texts=TEXTS, is_sample=True, goal=BEST_F1):
        weight = {"weight": 10.0} if is_sample else {}
        decisions = [
            [{"bag_id": str(number), "instance_key": "", "text": text, "label": int(label)} | weight]
            for number, (text, label) in enumerate(zip(texts, labels, strict=True))
        ]
        dataset = replace(Dataset.of([], {}, decisions), has_export=not is_sample)
        learned = learn(dataset, self.embedded(dataset.texts), self.written, self.base, goal)
        return learned.head, report_card("it", dataset, self.embedded(dataset.texts), learned, self.checks)


@pytest.fixture(scope="module")
def lab():
    return Lab()


def test_true_labels_gain_under_the_same_threshold(lab):
    labels = np.array([*map(is_abuse, TEXTS)])
    head, card = lab.adapt(labels)
    assert np.mean(lab.flags(TEXTS, head) == labels) > 0.95 > np.mean(lab.flags(TEXTS) == labels)
    assert head.settings.instance_threshold == lab.scorer.threshold
    assert card["verdict"] == card["sample"]["verdict"] == "gain" and "Verdict: gain" in str(card)
    rates = [card["mentions"][side]["false_flag_rate"] for side in ("before", "after")]
    assert rates[1] <= rates[0] + 0.02


def test_a_goal_moves_the_cut(lab):
    labels = np.array([*map(is_abuse, TEXTS)]) ^ (np.random.default_rng(0).random(len(TEXTS)) < 0.1)
    strict, wide = (lab.adapt(labels, goal=Goal(recall=recall))[0] for recall in (0.3, 0.9))
    recalls = [lab.flags(TEXTS, head)[labels].mean() for head in (strict, wide)]
    assert recalls == pytest.approx([0.3, 0.9], abs=0.15)


def test_decisions_with_no_sample_keep_the_share_that_is_flagged(lab):
    head, card = lab.adapt([*map(is_abuse, TEXTS)], is_sample=False)
    assert lab.flags(TEXTS, head).sum() == pytest.approx(lab.flags(TEXTS).sum(), abs=2)
    assert card["verdict"] == "unknown"


@pytest.mark.parametrize("seed", range(4))
def test_random_labels_change_nothing(lab, seed):
    head, card = lab.adapt(np.random.default_rng(seed).random(len(TEXTS)) < 0.2)
    assert head is lab.base and card["verdict"] == "no gain"


def test_labels_that_the_model_knows_nothing_of_are_learned_when_they_have_a_rule(lab):
    labels = np.array([text.endswith("again") for text in TEXTS])
    assert np.mean(lab.flags(TEXTS, lab.adapt(labels)[0]) == labels) > 0.85


def test_swapped_labels_make_no_model(lab):
    with pytest.raises(InputError, match="0 and 1 are not swapped"):
        lab.adapt([not is_abuse(text) for text in TEXTS])


def test_everyday_talk_marked_as_abuse_is_not_to_be_deployed(lab):
    _, card = lab.adapt([*map(is_abuse, TEXTS), *[1] * len(EVERYDAY)], [*TEXTS, *EVERYDAY])
    assert card["verdict"] == "don't deploy" and "everyday talk" in card["reason"] in str(card)


@pytest.mark.parametrize("is_sample", [False, True])
def test_grave_abuse_stays_flagged_after_a_reviewer_who_dismisses_everything(lab, is_sample):
    head, card = lab.adapt([0] * (len(TEXTS) + len(GRAVE)), [*TEXTS, *GRAVE], is_sample)
    was = lab.flags(GRAVE)
    assert was.mean() > 0.7 and lab.flags(GRAVE, head)[was].mean() > 0.98
    assert card["verdict"] == "don't deploy"
