from hypothesis import given
from hypothesis import strategies as st

from modeling_mil.model.prediction import BagScores, TextScores
from modeling_mil.model.scoring import prediction_record
from modeling_mil.model.settings import Settings

CONSISTENT, APART = Settings(), Settings(consistent_flags=False)
SCORE = st.floats(0, 1)


def flags(settings, score, scores):
    scored = BagScores(score, [TextScores(own) for own in scores])
    record = prediction_record(settings, {"id": "t", "texts": ["hi"] * len(scores)}, scored)
    return record["flagged"], [own["flagged"] for own in record["instances"]]


@given(score=SCORE, scores=st.lists(SCORE, min_size=1))
def test_consistent_flags_never_contradict(score, scores):
    bag, instances = flags(CONSISTENT, score, scores)
    assert bag == any(instances) == (min(score, max(scores)) >= 0.5)


def test_the_papers_flags_may_disagree():
    assert flags(APART, 0.4, [0.9, 0.1]) == (False, [True, False])
    assert flags(APART, 0.9, [0.1]) == (True, [False])


def test_a_blank_message_keeps_its_place_and_is_never_flagged():
    bag = {"id": "t", "texts": [" ", "hi"], "instance_ids": ["a", "b"]}
    record = prediction_record(CONSISTENT, bag, BagScores(0.9, [TextScores(0.9), TextScores(0.1)]))
    assert not record["flagged"] and record["instances"] == [
        {"text": " ", "score": 0.0, "flagged": False, "id": "a"},
        {"text": "hi", "score": 0.1, "flagged": False, "id": "b"},
    ]
