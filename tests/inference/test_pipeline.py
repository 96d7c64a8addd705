import datasets
import pytest
from transformers import AutoModel, pipeline

from modeling_mil.model.errors import ModelError
from tests import toys

TASK = "multi-instance-classification"
BAGS = toys.planted_bags(5)


def test_every_kind_of_input_gives_the_records_of_mil_predict(mil, model_dir):
    pipe = pipeline(TASK, model=str(model_dir), device="cpu", batch_size=1)
    expected = toys.read_jsonl(
        mil("predict", toys.write_jsonl("bags.jsonl", BAGS), "--model", model_dir, "--batch_size", 1).out
    )
    assert pipe(BAGS[1]) == expected[1]
    assert pipe(BAGS) == list(pipe(iter(BAGS))) == list(pipe(datasets.Dataset.from_list(BAGS))) == expected
    assert toys.scores(pipe([bag["texts"] for bag in BAGS], batch_size=3)) == pytest.approx(
        toys.scores(expected), abs=0.02
    )
    assert pipe("you clown")["flagged"] and pipe([]) == []


def test_a_generator_is_read_one_batch_at_a_time(model_dir):
    bags = iter(BAGS)
    next(pipeline(TASK, model=AutoModel.from_pretrained(model_dir))(bags, batch_size=2))
    assert list(bags) == BAGS[2:]


def test_a_list_of_strings_is_not_guessed_at(model_dir):
    with pytest.raises(ModelError, match="one bag or several"):
        pipeline(TASK, model=str(model_dir))(["nice shot", "you clown"])


def test_a_saved_pipeline_needs_no_remote_code(model_dir):
    pipe = pipeline(TASK, model=str(model_dir))
    pipe.save_pretrained("saved")
    assert pipeline(TASK, model="saved", trust_remote_code=False)(BAGS) == pipe(BAGS)
