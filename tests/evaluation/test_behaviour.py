import json
import re

from modeling_mil.evaluation import checks
from tests.experiments.test_starter import written_text


def test_a_threat_must_be_flagged_as_one_where_the_model_has_that_category():
    def flag_all(texts):
        return [{"text": text, "flagged": True} for text in texts]

    def with_categories(texts):
        found = (
            {"categories": {"threat": 0}, "category_flags": ["threat"] * ("kys" in text)} for text in texts
        )
        return list(map(dict.__or__, flag_all(texts), found))

    plain, named = map(checks.check_behaviour, (flag_all, with_categories))
    kind = "threats with no rude word"
    assert (plain[kind]["right"], plain["emoji"]["right"], plain["names"]["right"]) == (1, 1, 0)
    assert named[kind]["wrong"] == [
        text for text in checks.behaviour_cases()[kind].texts if "kys" not in text
    ]


def test_the_starters_written_rows_hold_none_of_its_insults_or_sentences():
    written = written_text()
    assert not set(checks.mild_insults()) & set(re.findall(r"\w+", written))
    sentences = [
        text.lower()
        for kind in checks.behaviour_cases().values()
        for text in kind.texts
        if text.count(" ") > 2
    ]
    assert not [text for text in sentences if text in written]


def test_the_command_runs_on_any_model(mil, model_dir):
    report = json.loads(mil("behaviour", "--model", model_dir).out)
    assert {kind: cases["cases"] for kind, cases in report.items()} == {
        kind: len(cases.texts) for kind, cases in checks.behaviour_cases().items()
    }
    assert report["self-blame"]["wrong"].count("Well, I made a fool of myself there") == 1
