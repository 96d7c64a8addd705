"""What commit 755df46 stored still opens, and a program written for it still runs. Never edit these tests."""

import json
import shutil
from pathlib import Path

import datasets
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoProcessor, pipeline

import modeling_mil
from tests import toys


@pytest.fixture(autouse=True)
def stored(own_folder):
    shutil.unpack_archive(Path(__file__).with_name("755df46.zip"), ".")


def assert_as_stored(predictions, name, tolerance=1e-5):
    """Records may gain keys, and lose none."""
    expected = json.loads(Path("predictions.json").read_bytes())[name]
    for old, new in zip(expected, predictions[: len(expected)], strict=True):
        for before, after in zip([old, *old["instances"]], [new, *new["instances"]], strict=True):
            assert after["score"] == pytest.approx(before["score"], abs=tolerance)
            assert all(after[key] == before[key] for key in before.keys() - {"score", "instances"})


def bags():
    return toys.read_jsonl(Path("bags.jsonl").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["plain", "tfidf"])
def test_a_checkpoint_gives_its_scores_and_trains_on(mil, name):
    assert_as_stored(AutoModel.from_pretrained(name).predict(bags()[:8], precision="fp32"), name)
    printed = mil("predict", "bags.jsonl", "--model", name, "--precision", "fp32").out
    assert_as_stored(toys.read_jsonl(printed), name)
    flags = ["--train_file", "bags.jsonl", "--max_steps", 1, "--learning_rate", 0, "--output_dir", "again"]
    mil("train", "--model_name_or_path", name, *flags)
    torch.testing.assert_close(toys.weights("again"), toys.weights(name))


def test_an_export_gives_its_scores(mil):
    assert_as_stored(modeling_mil.load_export("export").predict(bags()[:8]), "export", 0.02)
    assert_as_stored(toys.read_jsonl(mil("predict", "bags.jsonl", "--model", "export").out), "export", 0.02)


def test_a_built_dataset_opens(mil):
    splits = datasets.load_dataset("olid_bags")
    assert len(splits["test"]) == 21
    assert sum(sum(map(len, split["texts"])) for split in splits.values()) > 360
    assert json.loads(mil("evaluate", "olid_bags", "--model", "plain").out)["bags"] == 21


def test_decisions_train_and_skip(mil):
    flags = ["--train_file", "bags.jsonl", "--validation_file", "olid_bags/data", "--max_steps", 1]
    count = len(Path("decisions.jsonl").read_text(encoding="utf-8").splitlines())
    trained = mil("train", "--model_name_or_path", "encoder", *flags, "--decisions", "decisions.jsonl")
    assert f"{count} used" in trained.err
    mil(
        "predict",
        "bags.jsonl",
        "--model",
        "plain",
        "--skip_decided",
        "decisions.jsonl",
        "--output",
        "page.html",
    )
    page = Path("page.html").read_text(encoding="utf-8")
    assert [f'"b0-{number}"' in page for number in range(8)] == [False] * 6 + [True] * 2


def test_a_program_on_the_public_api():
    @modeling_mil.register_fusion("released_example")
    class Highest(modeling_mil.FusionHead):
        def __init__(self, width, num_labels):
            super().__init__()
            self.classifier = torch.nn.Linear(width, num_labels)

        def forward(self, vectors, layout: modeling_mil.BagLayout):
            logits = self.classifier(vectors)
            return modeling_mil.Logits(layout.max(logits), logits)

    records = modeling_mil.read_bags("bags.jsonl", text_column="texts")
    classifier = modeling_mil.BertForMultiInstanceClassification
    model = classifier.from_pretrained("encoder", fusion="released_example", pooling="mean")
    args = modeling_mil.MultiInstanceTrainingArguments(
        output_dir="own", learning_rate=3e-3, num_train_epochs=2, bf16=False, instance_labels="none"
    )
    trainer = modeling_mil.MultiInstanceTrainer(
        model,
        args,
        data_collator=modeling_mil.MultiInstanceCollator(model.processor),
        train_dataset=records[:120],
        eval_dataset=records[120:],
        dataset_name="toys",
    )
    trainer.train()
    assert trainer.evaluate(records[:40])["eval_bag_f1"] > 0.8
    trainer.save_model()

    assert isinstance(AutoConfig.from_pretrained("own"), modeling_mil.MultiInstanceConfig)
    processor = AutoProcessor.from_pretrained("own")
    assert isinstance(processor, modeling_mil.MultiInstanceProcessor)
    inputs = processor([["nice shot", "you clown"], ["hi"]])
    out = model(inputs["input_ids"], inputs["lengths"], torch.tensor([1, 0]))
    assert (out.logits.shape, out.instance_logits.shape) == ((2, 1), (2, 2, 1)) and out[0] is out.loss
    predictions = pipeline("multi-instance-classification", model="own", batch_size=4)(
        records, precision="fp32"
    )
    assert toys.scores(predictions) == pytest.approx(
        toys.scores(model.predict(records, 64, "fp32")), abs=0.02
    )
    assert (
        modeling_mil.MultiInstanceMetric().compute(predictions=predictions, references=records)["bag_f1"]
        > 0.8
    )

    exported = modeling_mil.load_export("export")
    assert exported.config.bag_threshold == AutoConfig.from_pretrained("plain").bag_threshold
    assert exported(**inputs).logits.shape == (2, 1)
    with pytest.raises(ValueError):
        modeling_mil.read_bags("absent.csv")
    assert callable(modeling_mil.starter_path)
