"""The scorer beside frames, datasets and processes."""

import copy
import pickle

import pandas as pd
import pytest
from datasets import Dataset

import modeling_mil
from modeling_mil.errors import InputError
from modeling_mil.model.errors import ModelError

TEXTS = ["nice shot", "you clown", "good team"]


@pytest.fixture(scope="module")
def scorer(small_starter):
    return modeling_mil.load(small_starter)


def test_a_chats_message_is_scored_and_no_mapping_by_its_keys(scorer):
    message = {"role": "user", "content": "you clown"}
    assert scorer.score(message) == scorer.score("you clown")
    assert scorer.predict([[message]])[0]["flagged"]
    for wrong in (pd.DataFrame({"text": TEXTS}), Dataset.from_dict({"text": TEXTS})[:3]):
        with pytest.raises((InputError, ModelError), match=r"\['text'\]|\[\"text\"\]"):
            scorer.score(wrong)


def test_columns_agree_with_records_and_a_missing_text_is_blank(scorer):
    frame = pd.DataFrame({"text": [*TEXTS, None, float("nan")]})
    frame = frame.assign(**scorer.score_batch(frame.text))
    records = scorer.score([*TEXTS, "", ""])
    assert list(frame.flagged) == [False, True, False, False, False]
    assert list(frame.score) == pytest.approx([record["score"] for record in records])
    assert list(frame.insult) == pytest.approx([record["categories"]["insult"] for record in records])
    assert scorer.score(None)["score"] == 0


def test_it_pickles_and_maps_a_dataset(scorer):
    for other in (pickle.loads(pickle.dumps(scorer)), copy.deepcopy(scorer)):
        assert other.score(TEXTS) == scorer.score(TEXTS)
    rows = Dataset.from_dict({"text": TEXTS})
    assert list(rows.map(lambda row: scorer.score(row["text"]))["flagged_by"]) == [[], ["score"], []]
    in_batches = rows.map(scorer.score_batch, input_columns="text", batched=True, num_proc=2)
    assert list(in_batches["flagged"]) == [False, True, False]


def test_no_pattern_matches_a_made_up_id(small_starter):
    scorer = modeling_mil.load(small_starter, policy={"conversations": {"1*": {"always_flag": ["shot"]}}})
    assert [prediction["flagged"] for prediction in scorer.predict([["nice shot"]] * 3)] == [False] * 3
    assert scorer.predict([{"id": "12", "texts": ["nice shot"]}])[0]["flagged"]


def test_always_flag_wins_over_harmless_and_matches_no_shorter_word(small_starter):
    policy = {"harmless": ["kill"], "always_flag": ["kill yourself", "zzz"]}
    found = modeling_mil.load(small_starter, policy=policy).score(["kill yourself", "zz", "zzz", "zzzzz"])
    phrases = [[reason for reason in message["flagged_by"] if reason != "score"] for message in found]
    assert phrases == [["phrase:kill yourself"], [], ["phrase:zzz"], ["phrase:zzz"]]
