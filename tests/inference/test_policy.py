import json
import os
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import modeling_mil
from modeling_mil.errors import InputError
from modeling_mil.inference.phrases import Phrases
from modeling_mil.inference.policy import read_policy
from modeling_mil.model.flags import flagged
from modeling_mil.serve.app import create_app
from modeling_mil.serve.service import Options, Service
from tests import toys

BAGS = [
    {
        "id": name,
        "texts": ["you clown", "good fool", "nice shot", "fool team"],
        "instance_authors": [*"abab"],
    }
    for name in ("kids/1", "main")
]
CATEGORIES = st.sampled_from(["insult", "profanity"])
SCORE = st.sampled_from([0.001, 0.3, 0.9, 1.0])
PHRASES = st.lists(st.sampled_from(["nice shot", "fool team", "clown"]), max_size=2)
SECTION = st.fixed_dictionaries(
    {},
    optional={
        "threshold": SCORE,
        "ignore_categories": st.lists(CATEGORIES, max_size=2),
        "always_flag": PHRASES,
        "harmless": PHRASES,
        "trusted_authors": st.just(["b"]),
        "categories": st.dictionaries(CATEGORIES, SCORE),
    },
)


def toml(section, name=""):
    lines = [f"{key} = {json.dumps(setting)}" for key, setting in section.items() if key != "categories"]
    lines += [f"categories.{key} = {setting}" for key, setting in section.get("categories", {}).items()]
    return "\n".join([f'[conversations."{name}"]' * bool(name), *lines, ""])


def reasons(predictions):
    return [[message.get("flagged_by") for message in bag["instances"]] for bag in predictions]


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SECTION, SECTION)
def test_the_command_the_library_and_the_service_agree(mil, small_starter, top, kids):
    Path("policy.toml").write_text(toml(top) + toml(kids, "kids/*"), encoding="utf-8")
    scorer = modeling_mil.load(small_starter, policy=top | {"conversations": {"kids/*": kids}})
    printed = mil(
        "predict", toys.write_jsonl("in.jsonl", BAGS), "--model", small_starter, "--policy", "policy.toml"
    )
    app = create_app(Service(lambda: modeling_mil.load(small_starter, policy="policy.toml"), Options()))
    served = TestClient(app, "http://127.0.0.1").post("/v1/predict", json={"conversations": BAGS}).json()
    assert (
        reasons(scorer.predict(BAGS))
        == reasons(toys.read_jsonl(printed.out))
        == reasons(served["predictions"])
    )


@pytest.fixture(scope="module")
def scored(small_starter):
    return modeling_mil.load(small_starter).predict(BAGS)


@given(SECTION, CATEGORIES)
def test_ignoring_a_category_never_adds_a_flag(scored, section, category):
    more = section | {"ignore_categories": [*section.get("ignore_categories", ()), category]}
    before, after = (flagged(scored[0], read_policy(table))["instances"] for table in (section, more))
    assert all(old["flagged"] >= new["flagged"] for old, new in zip(before, after, strict=True))


def test_each_flag_says_why(scored):
    kids = {"ignore_categories": [], "categories": {"insult": 0.5}, "trusted_authors": ["b"]}
    policy = {
        "ignore_categories": ["insult"],
        "always_flag": ["Nice Shot"],
        "conversations": {"kids/*": kids},
    }
    assert reasons(flagged(bag, read_policy(policy)) for bag in scored) == [
        [["score", "category:insult"], [], ["phrase:Nice Shot"], []],
        [[], ["score"], ["phrase:Nice Shot"], ["score"]],
    ]


@pytest.mark.parametrize(
    ("phrase", "text", "is_found"),
    [
        ("smurf account", "a SMURF   acc0unt!", True),
        ("smurf", "smurfs", False),
        ("a.c", "abc", False),
        ("дурак", "ну ты ДУРАК.", True),
        ("外挂", "他用外挂了", True),
        ("café", "le cafe", True),
    ],
)
def test_a_phrase_matches_whole_words_after_the_cleaning(phrase, text, is_found):
    assert Phrases([phrase]).found_in(text) == [phrase] * is_found


def test_a_harmless_phrase_hides_only_itself():
    texts = ["buy the Bastard Sword", "buy the Bastard Sword, you useless idiot", "you stupid bastard"]
    found = modeling_mil.load(policy={"harmless": ["Bastard Sword"]}).score(texts, highlights=True)
    assert [(entry["text"], entry["flagged"]) for entry in found] == list(
        zip(texts, (False, True, True), strict=True)
    )
    assert all(highlight["start"] > 21 for highlight in found[1]["highlights"])


def test_saved_predictions_are_flagged_anew_except_under_harmless(mil, scored):
    command = ["review", toys.write_jsonl("saved.jsonl", scored), "--policy", "policy.toml"]
    Path("policy.toml").write_text('always_flag = ["nice shot"]', encoding="utf-8-sig")
    mil(*command)
    assert "phrase:nice shot" in Path("report.html").read_text(encoding="utf-8")
    os.remove("report.html")
    Path("policy.toml").write_text('harmless = ["fool team"]', encoding="utf-8")
    assert "harmless" in mil(*command, code=2).err


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"treshold": 0.5}, "Did you mean threshold"),
        ({"threshold": 80}, "up to 1"),
        ({"harmless": "sword"}, "a list of texts"),
        ({"conversations": {"a": {"categories": {"spam": 0.5}}}}, "no category 'spam'"),
    ],
)
def test_a_mistake_in_a_policy_is_named(small_starter, policy, words):
    with pytest.raises(InputError, match=words):
        modeling_mil.load(small_starter, policy=policy)


def test_a_run_ends_with_what_it_found_and_draws_no_bar(mil, small_starter):
    log = mil("predict", toys.write_jsonl("in.jsonl", BAGS), "--model", small_starter).err
    assert all(words in log.splitlines()[-1] for words in ("8 messages", "2 conversations", "75", "insult"))
    assert "\r" not in log
