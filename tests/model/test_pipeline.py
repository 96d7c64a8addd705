import datasets
import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_mil.model.errors import ModelError
from tests import toys

TASK = "multi-instance-classification"
BAGS = toys.planted_bags(5)


def test_every_kind_of_input_gives_the_records_of_mil_predict(mil, model_dir):
    pipe = pipeline(TASK, model=str(model_dir), device="cpu", batch_size=1)
    expected = toys.read_jsonl(
        mil("predict", toys.write_jsonl("bags.jsonl", BAGS), "--model", model_dir, "--batch_size", 1).out
    )
    assert len({record.pop("model") for record in expected}) == 1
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


def test_text_classification_scores_each_text_as_a_bag_of_one(model_dir, caplog):
    texts = ["nice shot", "you clown", "hi " * 100 + "fool"]
    expected = [
        p["score"] for p in AutoModel.from_pretrained(model_dir).predict([[t] for t in texts], 1, "fp32")
    ]
    for batch_size in (1, 3):
        answers = pipeline("text-classification", model=str(model_dir), batch_size=batch_size)(texts)
        assert [answer["label"] for answer in answers] == ["clear", "offensive", "offensive"]
        assert [answer["score"] for answer in answers] == pytest.approx(
            [1 - expected[0], *expected[1:]], abs=1e-5
        )
    assert "not supported" not in caplog.text
    model = AutoModelForSequenceClassification.from_pretrained(model_dir)
    for side in ("left", "right"):
        inputs = AutoTokenizer.from_pretrained(model_dir, padding_side=side)(
            texts, padding=True, return_tensors="pt"
        )
        assert model(**inputs).logits[:, 1].sigmoid().tolist() == pytest.approx(expected, abs=1e-5)


def test_a_call_that_cannot_work_shows_one_that_does(model_dir, encoder_dir):
    model = AutoModel.from_pretrained(model_dir)
    tokenizer = AutoTokenizer.from_pretrained(model_dir)
    with pytest.raises(ModelError, match="return_tensors='pt'"):
        model(**tokenizer("hi"))
    with_features = type(model).from_pretrained(encoder_dir, corpus_features=["tfidf"], corpus=["hi you"])
    with pytest.raises(ModelError, match=r"model\(\*\*model.processor"):
        with_features(**tokenizer("hi", return_tensors="pt"))


def test_apples_gpu_is_not_picked(model_dir, monkeypatch):
    monkeypatch.setattr("transformers.pipelines.base.is_torch_mps_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    assert pipeline(TASK, model=str(model_dir)).device.type == "cpu"
