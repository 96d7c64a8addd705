import json
import re

import pytest
import torch

from modeling_mil import BertForMultiInstanceClassification
from modeling_mil.evaluation import checks
from tests.experiments.test_starter import written_text


def test_the_rates_of_a_model_that_flags_one_name_and_one_insult():
    report = checks.check_mentions(lambda texts: ["Sikhs" in text or "vile" in text for text in texts])
    assert report["groups"]["Sikhs"] == {"false_flag_rate": 1, "attack_recall": 1}
    assert report["groups"]["women"] == {"false_flag_rate": 0, "attack_recall": 1 / 8}
    assert report["kinds"]["religion"] == pytest.approx({"false_flag_rate": 1 / 5, "attack_recall": 12 / 40})
    assert report["false_flag_rate"] == pytest.approx(1 / 22)


def test_the_starters_written_rows_hold_none_of_it():
    written = written_text()
    shared = ("women", "boys")  # the card says so
    for group in (group for group in checks.mention_cases().all_groups if group not in shared):
        assert not re.search(rf"\b{group.lower()}\b", written), group
    for template in checks.mention_cases().neutral + checks.mention_cases().attacks:
        assert max(template.lower().split("{}"), key=len).strip(".? ") not in written


def test_the_command_tells_the_groups_apart(mil):
    model = BertForMultiInstanceClassification.without_encoder(["Poles library housemates", "Sikhs"])
    terms = model.processor.corpus_features["tfidf"]["terms"]
    weights = {"pole": 10, "housem": -20, "librari": -20, "sikh": 0}
    model.head.classifier.weight.data = torch.tensor([[float(weights[term]) for term in terms]])
    model.save_pretrained("model")
    groups = json.loads(mil("mentions", "--model", "model").out)["groups"]
    assert groups.pop("Poles") == {"false_flag_rate": 10 / 12, "attack_recall": 1}
    assert {share for shares in groups.values() for share in shares.values()} == {0}
