from hypothesis import given
from hypothesis import strategies as st

from modeling_mil.model.flags import flag, prediction_record
from modeling_mil.model.prediction import BagScores, TextScores
from modeling_mil.model.settings import Settings

CONSISTENT, APART = Settings(), Settings(consistent_flags=False)
SCORE = st.floats(0, 1)


@given(score=SCORE, scores=st.lists(SCORE, min_size=1))
def test_consistent_flags_never_contradict(score, scores):
    bag, instances = flag(CONSISTENT, score, [own >= 0.5 for own in scores])
    assert bag == any(instances) == (min(score, max(scores)) >= 0.5)


def test_the_papers_flags_may_disagree():
    assert flag(APART, 0.4, [True, False]) == (False, [True, False])
    assert flag(APART, 0.9, [False]) == (True, [False])


def test_a_blank_message_keeps_its_place_and_is_never_flagged():
    record = prediction_record(
        CONSISTENT,
        {"id": "t", "texts": [" ", "hi"], "instance_ids": ["a", "b"]},
        BagScores(0.9, [TextScores(0.9), TextScores(0.1)]),
    )
    assert record == {
        "id": "t",
        "score": 0.9,
        "flagged": False,
        "instances": [
            {"text": " ", "score": 0.0, "flagged": False, "id": "a"},
            {"text": "hi", "score": 0.1, "flagged": False, "id": "b"},
        ],
    }
