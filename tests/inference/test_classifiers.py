"""Stock sequence classifiers, against the stock pipeline."""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, pipeline

import modeling_mil
from modeling_mil import BertForMultiInstanceClassification
from tests import toys

TEXTS = ["nice shot", "you clown", "see the good team play well today you fool", "hi"]
HEADS = {
    "one logit": (["toxic"], None, ["toxic"]),
    "sigmoids": (["toxic", "severe_toxic", "threat"], "multi_label_classification", ["toxic"]),
    "two classes": (["non-offensive", "offensive"], None, ["offensive"]),
    "three classes": (["hate", "offensive", "neither"], None, ["hate", "offensive"]),
}


def stock_scores(model, texts):
    rows = pipeline("text-classification", model=str(model), top_k=None)(texts)
    return [{cell["label"]: cell["score"] for cell in row} for row in rows]


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("family", [*toys.FAMILIES, "electra"])
def test_scores_are_the_stock_pipelines(family, head):
    labels, problem_type, offensive = HEADS[head]
    folder = toys.save_classifier("stock", labels, family, problem_type)
    found = modeling_mil.load(folder, precision="fp32").score(TEXTS)
    for message, expected in zip(found, stock_scores(folder, TEXTS), strict=True):
        assert message["categories"] == pytest.approx(expected, abs=1e-4)
        assert message["score"] == pytest.approx(sum(expected[name] for name in offensive), abs=1e-4)
        assert "severe" not in message["category_flags"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("unitary/toxic-bert", "toxic"),
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "NEGATIVE"),
    ],
)
def test_public_classifiers_score_as_in_their_pipeline(name, label):
    texts = ["Thanks, that fixed it!", "you are a useless idiot", "what a dull film, honestly"]
    found = modeling_mil.load(name, precision="fp32", offensive_labels=[label]).score_batch(texts)["score"]
    assert found == pytest.approx([of_text[label] for of_text in stock_scores(name, texts)], abs=1e-4)


def test_it_compiles_exports_reads_long_texts_whole_and_trains_on(mil, train_file):
    folder = toys.save_classifier("stock", ["neutral", "toxic"], spread=0.1)
    exact = [of_text["toxic"] for of_text in stock_scores(folder, TEXTS)]
    scorer = modeling_mil.load(folder)
    assert "int8" in scorer.computes and scorer.score_batch(TEXTS)["score"] == pytest.approx(exact, abs=0.02)
    assert scorer.score("hi " * 200 + "you clown " * 30)["score"] != scorer.score("hi " * 260)["score"]
    mil("export", folder, "--output_dir", "fast")
    assert modeling_mil.load("fast").score_batch(TEXTS)["score"] == pytest.approx(exact, abs=0.02)
    assert (
        "can't give highlights" in mil("predict", train_file, "--model", folder, "--highlights", code=2).err
    )

    kept = BertForMultiInstanceClassification.from_pretrained(folder).predict([TEXTS], precision="fp32")
    assert [message["score"] for message in kept[0]["instances"]] == pytest.approx(exact, abs=1e-4)
    flags = ["--max_steps", 1, "--learning_rate", 0, "--save_strategy", "no", "--bf16", "false"]
    mil("train", "--model_name_or_path", folder, "--train_file", train_file, *flags, "--output_dir", "on")
    trained = AutoModel.from_pretrained("on").predict([TEXTS], precision="fp32")
    assert [message["score"] for message in trained[0]["instances"]] == pytest.approx(exact, abs=1e-4)


def test_it_is_adapted_to_reports():
    folder = toys.save_classifier("stock", ["neutral", "toxic"], spread=0.1)
    card = modeling_mil.adapt(toys.planted_bags(300), "adapted", folder)
    clear, rude = modeling_mil.load("adapted").score_batch(["you see the team", "you see the clown"])["score"]
    assert card["rankings"]["reports"]["verdict"] == "gain" and rude > clear + 0.2


@pytest.mark.parametrize(
    ("labels", "problem_type", "flags", "words"),
    [
        (["LABEL_0", "LABEL_1"], None, [], "--offensive_label 'LABEL_1'"),
        (["ok", "toxic"], None, ["--offensive_label", "rude"], "Its labels are ok, toxic"),
        (["toxic"], "regression", [], "regression model"),
    ],
)
def test_what_cannot_be_scored_names_its_labels(mil, train_file, labels, problem_type, flags, words):
    folder = toys.save_classifier("stock", labels, problem_type=problem_type)
    assert words in mil("predict", train_file, "--model", folder, *flags, code=2).err


def test_a_missing_head_and_a_pickle_are_refused(mil, train_file):
    folder = Path(toys.save_encoder("bare"))
    config = json.loads((folder / "config.json").read_bytes())
    config |= {"architectures": ["BertForSequenceClassification"], "id2label": {0: "ok", 1: "toxic"}}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    assert "head" in mil("predict", train_file, "--model", folder, code=2).err

    folder = Path(toys.save_classifier("old", ["ok", "toxic"]))
    torch.save(
        AutoModelForSequenceClassification.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()
    assert "save_pretrained" in mil("predict", train_file, "--model", folder, code=2).err
