import copy
import json
import random
from pathlib import Path

import pytest
import torch
from accelerate import PartialState
from sklearn.metrics import roc_auc_score
from transformers import AutoModel

from modeling_mil import BertForMultiInstanceClassification, MultiInstanceTrainer
from modeling_mil.training import head_fitting
from modeling_mil.training.head_fitting import fit_head
from tests import toys
from tests.training.test_trainer import same_weights


def instance_auc(model):
    bags = toys.planted_bags(60, seed=9)
    scores = [message["score"] for bag in model.predict(bags) for message in bag["instances"]]
    return roc_auc_score([label for bag in bags for label in bag["instance_labels"]], scores)


@pytest.mark.parametrize("pooling", ["mean", "attention"])
def test_the_head_alone_finds_one_witness_in_twenty(encoder_dir, pooling):
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, pooling=pooling)
    frozen = copy.deepcopy(model.encoder.encoder.state_dict())
    logits = fit_head(model, toys.long_bags(200, 100))
    alone = model(**model.processor([[text] for text in logits])).instance_logits
    assert alone.flatten().tolist() == pytest.approx(list(logits.values()), abs=1e-3)
    assert instance_auc(model) > 0.9
    torch.testing.assert_close(model.encoder.encoder.state_dict(), frozen, atol=0, rtol=0)


@pytest.mark.parametrize(("size", "sharpness"), [(64, 0.25), (65, 0.5)])
def test_attention_is_sharper_for_very_long_bags(encoder_dir, size, sharpness):
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, pooling="attention")
    bags = [
        {"texts": ["hi"] * (size - 1) + [last], "label": label}
        for label, last in enumerate(["nice shot", "you clown"])
    ]
    logits = fit_head(model, bags * 10)
    assert logits["you clown"] > logits["nice shot"]
    torch.testing.assert_close(model.encoder.token_attention.weight, sharpness * model.head.classifier.weight)
    alone = model(**model.processor([[text] for text in logits])).instance_logits
    assert alone.flatten().tolist() == pytest.approx(list(logits.values()), abs=1e-3)


def test_in_bf16_the_fit_rounds_the_encoder_alone(encoder_dir):
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, pooling="attention")
    bags = toys.long_bags(20, 10)
    exact = fit_head(model, bags)
    rounded = fit_head(model, bags, bf16=True)
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.02)


def test_the_fit_keeps_to_tokens_per_pass(encoder_dir):
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(
        encoder_dir, pooling="attention", tokens_per_pass=50
    )
    passes = []
    model.encoder.register_forward_hook(lambda _, __, output: passes.append(output[0][..., 0].numel()))
    fit_head(model, toys.long_bags(10, 5))
    assert 40 < max(passes) <= 50


def test_a_dead_dimension_gets_no_weight(encoder_dir):
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, pooling="mean")
    model.encoder.encoder.layer[-1].output.LayerNorm.weight.data[0] = 1e-7
    fit_head(model, toys.long_bags(40, 20))
    weights = model.head.classifier.weight[0].abs()
    assert weights[0] < 1e-3 * weights.max()


def test_bags_past_the_memory_limit_are_scored_but_not_fitted_on(encoder_dir, monkeypatch):
    monkeypatch.setattr("modeling_mil.training.token_vectors.CHARACTERS_PER_BLOCK", 500)
    monkeypatch.setattr(head_fitting, "MOST_VALUES", 100_000)
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, pooling="attention")
    bags = random.Random(0).sample(toys.long_bags(60, 30), 60)
    flipped = [bag | {"label": 1 - bag["label"]} for bag in bags]
    logits = fit_head(model, bags)
    alone = model(**model.processor([[text] for text in logits])).instance_logits
    assert alone.flatten().tolist() == pytest.approx(list(logits.values()), abs=1e-3)
    assert set(logits) == {text for bag in bags for text in bag["texts"]}
    assert fit_head(model, bags[:40] + flipped[40:]) == logits != fit_head(model, flipped[:5] + bags[5:])


def test_a_bag_too_big_to_hold_leaves_the_head_blank(encoder_dir, monkeypatch):
    monkeypatch.setattr("modeling_mil.training.token_vectors.CHARACTERS_PER_BLOCK", 1)
    monkeypatch.setattr(head_fitting, "MOST_VALUES", 1)
    PartialState(cpu=True)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, pooling="attention")
    assert fit_head(model, [{"texts": ["hi", "you clown"], "label": 1}]) == {"hi": -1.5, "you clown": -1.5}


@pytest.mark.parametrize("family", toys.FAMILIES)
def test_long_bags_get_attention_and_the_lower_layers_and_reload_so(mil, train_command, family):
    encoder = toys.save_encoder("encoder", family)
    file = toys.write_jsonl("long.jsonl", toys.long_bags(24, 12))
    flags = ["--model_name_or_path", encoder, "--train_file", file, "--validation_file", file]
    trained = json.loads(mil(*train_command, *flags, "--learning_rate", 0).out)["validation"]
    model = AutoModel.from_pretrained("runs/long")
    bare = AutoModel.from_pretrained(encoder)
    assert model.config.pooling == "attention"
    assert model.encoder.config.num_hidden_layers == bare.config.num_hidden_layers - 1
    kept = model.encoder.state_dict()
    torch.testing.assert_close(kept.pop("token_attention.weight"), model.head.classifier.weight / 4)
    torch.testing.assert_close(kept, {key: bare.state_dict()[key] for key in kept})
    reloaded = json.loads(mil("evaluate", file, "--model", "runs/long", "--precision", "fp32").out)
    assert reloaded["bag_average_precision"] == pytest.approx(trained["bag_average_precision"])


@pytest.mark.parametrize(("bags", "rate"), [(toys.planted_bags(24), 5e-5), (toys.long_bags(24, 12), 2e-5)])
def test_a_fitted_head_trains_more_gently(mil, encoder_dir, bags, rate):
    data = ["--model_name_or_path", encoder_dir, "--train_file", toys.write_jsonl("bags.jsonl", bags)]
    mil("train", *data, "--max_steps", 1, "--warmup_steps", 0, "--logging_steps", 1, "--bf16", "false")
    log = json.loads(Path("runs/bags/trainer_state.json").read_bytes())["log_history"]
    assert log[0]["learning_rate"] == rate


def test_python_can_load_an_encoder_in_that_shape(encoder_dir):
    model = BertForMultiInstanceClassification.from_pretrained(
        encoder_dir, pooling="attention", num_hidden_layers=1
    )
    assert len(model.encoder.encoder.layer) == model.config.encoder_config.num_hidden_layers == 1
    bare = AutoModel.from_pretrained(encoder_dir).encoder.layer[0]
    torch.testing.assert_close(model.encoder.encoder.layer[0].state_dict(), bare.state_dict())


def test_flags_overrule_the_shape_for_long_bags(mil, train_command):
    file = toys.write_jsonl("long.jsonl", toys.long_bags(24, 12))
    command = [*train_command, "--train_file", file, "--pooling", "first", "--encoder_layers"]
    assert "from 1 to 2" in mil(*command, 3, code=2).err
    mil(*command, 2)
    config = AutoModel.from_pretrained("runs/long").config
    assert (config.pooling, config.encoder_config.num_hidden_layers) == ("first", 2)
    assert "encoder_layers 2" in mil(*command, 1, "--resume_from_checkpoint", "runs/long", code=2).err
    other = ["--model_name_or_path", toys.save_encoder("electra", "electra"), "--output_dir", "other"]
    assert "only with these encoders" in mil(*command, 1, *other, code=2).err


def test_an_export_with_few_reports_trains_on_top_messages_and_resumes_exactly(
    mil, train_command, monkeypatch
):
    bags = toys.long_bags(400, 60)
    toys.write_jsonl(
        "export.jsonl", [{"thread_id": bag["id"], "body": text} for bag in bags for text in bag["texts"]]
    )
    Path("ids.txt").write_text("\n".join(bag["id"] for bag in bags[:60]), encoding="utf-8")
    command = [
        *train_command,
        "--train_file",
        "export.jsonl",
        "--positive_ids",
        "ids.txt",
        "--num_train_epochs",
        3,
    ]
    command += ["--learning_rate", 1e-3, "--save_steps", 5, "--metric_for_best_model", "loss"]
    step = MultiInstanceTrainer.training_step
    batches = []

    def watched(trainer, model, batch, *arguments):
        batches.append(batch)
        if trainer.args.output_dir == "stopped" and len(batches) == 22:
            raise KeyboardInterrupt
        return step(trainer, model, batch, *arguments)

    monkeypatch.setattr(MultiInstanceTrainer, "training_step", watched)
    assert "Expected time" in mil(*command, "--output_dir", "whole").err
    assert {batch["lengths"].shape[1] for batch in batches} == {4}
    assert torch.cat([batch["labels"] for batch in batches]).float().mean().item() == pytest.approx(
        0.5, abs=0.05
    )
    assert instance_auc(AutoModel.from_pretrained("whole")) > 0.99

    batches.clear()
    mil(*command, "--output_dir", "stopped", code=130)
    mil(*command, "--output_dir", "stopped", "--resume_from_checkpoint", "stopped")
    assert same_weights("whole", "stopped")


@pytest.mark.parametrize(("flags", "epochs"), [([], [2]), (["--eval_strategy", "epoch"], [1, 2])])
def test_a_slow_validation_waits_for_the_last_epoch_unless_asked(mil, train_command, flags, epochs):
    file = toys.write_jsonl("long.jsonl", toys.long_bags(24, 12))
    mil(*train_command, "--train_file", file, "--validation_file", file, "--num_train_epochs", 2, *flags)
    log = json.loads(Path("runs/long/trainer_state.json").read_bytes())["log_history"]
    assert [entry["epoch"] for entry in log if "eval_bag_f1" in entry] == epochs


def test_a_thinned_validation_gives_the_figures_of_the_whole(mil, train_command, monkeypatch):
    monkeypatch.setattr("modeling_mil.training.sampler.VALIDATION_LEAST", 1)
    labelled = [("you clown", 1), ("hi", 1), *[("hi", 0)] * 100]
    file = toys.write_jsonl(
        "validation.jsonl", [{"texts": [text], "label": label} for text, label in labelled]
    )
    thinned = json.loads(mil(*train_command, "--validation_file", file, "--output_dir", "out").out)[
        "validation"
    ]
    whole = json.loads(mil("evaluate", file, "--model", "out", "--precision", "fp32").out)
    for metric in ("bag_f1", "bag_accuracy", "bag_precision", "bag_recall"):
        assert thinned[metric] == pytest.approx(whole[metric])
