import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel

from modeling_mil import BertForMultiInstanceClassification, load_export
from modeling_mil.errors import InputError
from modeling_mil.inference import quantization
from modeling_mil.inference.exporting import export_model
from tests import toys
from tests.model.plain_heads import FUSIONS

CHECKED = [bag["texts"] for bag in toys.planted_bags(60, seed=3)]
BAGS = [*toys.planted_bags(12), {"texts": ["", "nice game " * 50, "you play well " * 7]}]


def exported(model, precision):
    export_model(model, Path(precision), CHECKED, precision, tolerance=1)
    return load_export(precision)


def scores(model, bags=BAGS, **settings):
    return toys.scores(model.predict(bags, precision="fp32", **settings))


@pytest.mark.parametrize("fusion", FUSIONS)
def test_every_head_exports(fusion):
    model = toys.new_model(fusion=fusion, spread=0.15)
    assert scores(exported(model, "fp32")) == pytest.approx(scores(model), abs=1e-5)
    assert scores(exported(model, "int8"), BAGS[:-1]) == pytest.approx(scores(model, BAGS[:-1]), abs=0.02)


@pytest.mark.parametrize("pooling", ["first", "mean", "attention"])
@pytest.mark.parametrize("family", toys.FAMILIES)
def test_every_family_exports(family, pooling):
    model = toys.new_model(family, spread=0.15, pooling=pooling)
    for name, weight in model.encoder.named_parameters():  # biases and norms start as 0 and 1
        weight.data += 0.1 * torch.randn_like(weight) * (weight.ndim == 1) * ("embeddings" not in name)
    assert scores(exported(model, "fp32")) == pytest.approx(scores(model), abs=1e-5)
    inputs = model.processor(BAGS[:-1])
    vectors = model.encode(**inputs)
    rounded = exported(model, "int8").encode(**inputs)
    assert 1e-4 < (rounded - vectors).norm() / vectors.norm() < 0.04


def test_a_bags_int8_scores_do_not_depend_on_its_neighbours():
    model = exported(toys.new_model(), "int8")
    assert scores(model, batch_size=1) == pytest.approx(scores(model), abs=1e-3)


def test_the_commands_take_an_export_as_they_take_its_model(mil, model_dir, train_file):
    toys.write_jsonl("check.jsonl", [{"texts": [*texts, "hi xylophone"]} for texts in CHECKED])
    exporting = mil("export", model_dir, "--output_dir", "fast", "--check_file", "check.jsonl")
    assert "differ from the model's by 0.0" in exporting.err
    assert not any(b"xylophone" in path.read_bytes() for path in Path("fast").iterdir())
    plain, fast = (mil("evaluate", train_file, "--model", name) for name in (model_dir, "fast"))
    assert "Scoring in int8" in fast.err
    assert json.loads(fast.out)["instance_f1"] == json.loads(plain.out)["instance_f1"] > 0.9
    mil("predict", train_file, "--model", "fast", "--output", "flagged.csv")
    assert (
        load_export("fast").config.bag_threshold == AutoModel.from_pretrained(model_dir).config.bag_threshold
    )
    assert "is not empty" in mil("export", model_dir, "--output_dir", "fast", code=2).err


def test_corpus_features_travel_with_and_without_an_encoder(encoder_dir):
    corpus = [text for bag in CHECKED for text in bag]
    with_encoder = BertForMultiInstanceClassification.from_pretrained(
        encoder_dir, corpus_features=["tfidf", "noun_counts"], corpus=corpus
    )
    alone = BertForMultiInstanceClassification.without_encoder(corpus)
    for model, precision in ((with_encoder, "fp32"), (alone, "int8")):
        torch.nn.init.normal_(model.head.classifier.weight, std=0.3)
        assert scores(exported(model, precision)) == pytest.approx(scores(model), abs=1e-5)


def test_a_drifted_export_is_not_written(monkeypatch):
    monkeypatch.setattr(quantization, "LARGEST_PAIR", 1)
    with pytest.raises(InputError, match="nothing was written"):
        export_model(toys.new_model(), Path("fast"), CHECKED)
    assert not list(Path().iterdir())


def test_loading_checks_the_reference_scores_and_the_files():
    exported(toys.new_model(), "int8")
    manifest = json.loads(Path("int8/export.json").read_bytes())
    for change, words in [
        ({"reference_scores": [1 - score for score in manifest["reference_scores"]]}, "reference scores"),
        ({"format_version": 5}, "later release"),
    ]:
        Path("int8/export.json").write_text(json.dumps(manifest | change), encoding="utf-8")
        with pytest.raises(InputError, match=words):
            load_export("int8")
    Path("int8/export.json").write_text(json.dumps(manifest), encoding="utf-8")
    Path("int8/encoder.onnx").write_bytes(b"half a file")
    with pytest.raises(InputError, match="damaged"):
        load_export("int8")


def test_what_cannot_be_exported_says_why():
    with pytest.raises(InputError, match="Only these encoders"):
        export_model(toys.new_model("electra"), Path("fast"), CHECKED)
