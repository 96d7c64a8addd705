import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from modeling_mil.model.prediction import BagScores, TextScores
from modeling_mil.model.scoring import prediction_records
from modeling_mil.model.settings import Settings

CONSISTENT = Settings()
APART = Settings(consistent_flags=False)
SCORE = st.floats(0, 1)


def record_of(settings, bag, score, scores, *policy):
    scored = BagScores(np.array([score]), TextScores(np.array(scores).reshape(len(bag["texts"]), -1)))
    return next(prediction_records(settings, [bag], [bag["texts"]], scored, *policy))


def flags(settings, score, scores):
    record = record_of(settings, {"id": "t", "texts": ["hi"] * len(scores)}, score, scores)
    return record["flagged"], [message["flagged"] for message in record["instances"]]


@given(score=SCORE, scores=st.lists(SCORE, min_size=1))
def test_consistent_flags_never_contradict(score, scores):
    bag, instances = flags(CONSISTENT, score, scores)
    assert bag == any(instances) == (min(score, max(scores)) >= 0.5)


def test_the_papers_flags_may_disagree():
    assert flags(APART, 0.4, [0.9, 0.1]) == (False, [True, False])
    assert flags(APART, 0.9, [0.1]) == (True, [False])


def test_a_blank_message_keeps_its_place_and_is_never_flagged():
    bag = {"id": "t", "texts": [" ", "hi"], "instance_ids": ["a", "b"]}
    record = record_of(CONSISTENT, bag, 0.9, [0.9, 0.1])
    assert not record["flagged"] and record["instances"] == [
        {"text": " ", "score": 0.0, "flagged": False, "flagged_by": [], "id": "a"},
        {"text": "hi", "score": 0.1, "flagged": False, "flagged_by": [], "id": "b"},
    ]
