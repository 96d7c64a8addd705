import json
import re

from experiments.starter.written_rows import FINISHING, templates
from modeling_mil.evaluation import behaviour


def test_a_threat_must_be_flagged_as_one_where_the_model_has_that_category():
    def flag_all(texts):
        return [
            {"text": text, "flagged": True, "categories": {"threat": float("kys" in text)}} for text in texts
        ]

    plain, named = (behaviour.check_behaviour(flag_all, thresholds) for thresholds in ({}, {"threat": 0.5}))
    kind = "threats with no rude word"
    assert (plain[kind]["right"], plain["emoji"]["right"], plain["names"]["right"]) == (1, 1, 0)
    assert named[kind]["wrong"] == [text for text in behaviour.THREATS if "kys" not in text]


def test_the_starters_written_rows_hold_none_of_its_insults_or_sentences():
    lists, found = templates(FINISHING)
    found += templates()[1]
    written = " ".join(
        [*(word for words in lists.values() for word in words), *(line for line, _ in found)]
    ).lower()
    assert not set(behaviour.INSULTS) & set(re.findall(r"\w+", written))
    sentences = [
        text.lower() for kind in behaviour.cases().values() for text in kind.texts if text.count(" ") > 2
    ]
    assert not [text for text in sentences if text in written]


def test_the_command_runs_on_any_model(mil, model_dir):
    report = json.loads(mil("behaviour", "--model", model_dir).out)
    assert {kind: own["cases"] for kind, own in report.items()} == {
        kind: len(own.texts) for kind, own in behaviour.cases().items()
    }
    assert report["self-blame"]["wrong"].count("Well, I made a fool of myself there") == 1
