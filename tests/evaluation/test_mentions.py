import json

import pytest

from experiments.starter import examples
from modeling_mil.evaluation import mentions


def test_the_rates_of_a_model_that_flags_one_name_and_one_insult():
    report = mentions.check_mentions(lambda texts: ["Sikhs" in text or "vile" in text for text in texts])
    assert report["groups"]["Sikhs"] == {"false_flag_rate": 1, "attack_recall": 1}
    assert report["groups"]["women"] == {"false_flag_rate": 0, "attack_recall": 1 / 8}
    assert report["kinds"]["religion"] == pytest.approx({"false_flag_rate": 1 / 5, "attack_recall": 12 / 40})
    assert report["false_flag_rate"] == pytest.approx(1 / 22)


def test_the_starter_trains_on_none_of_it():
    trained = [bag["texts"][0].lower() for bag in examples.mention_bags(len(examples.GROUPS), seed=0)]
    words = {word.strip(".,?!") for text in trained for word in text.split()}
    for group in (group for own in mentions.GROUPS.values() for group in own):
        assert not set(group.lower().split()) <= words, group
    assert not {*mentions.NEUTRAL, *mentions.ATTACKS} & {*examples.NEUTRAL, *examples.ATTACKS}


def test_the_command_runs_on_any_model(mil, model_dir):
    report = json.loads(mil("mentions", "--model", model_dir).out)
    text = [{"texts": [mentions.fill(template, "Poles")]} for template in mentions.NEUTRAL]
    with open("poles.json", "w", encoding="utf-8") as file:
        json.dump(text, file)
    flags = [
        json.loads(line)["flagged"]
        for line in mil("predict", "poles.json", "--model", model_dir).out.splitlines()
    ]
    assert report["groups"]["Poles"]["false_flag_rate"] == pytest.approx(sum(flags) / len(flags))
