import json
import random
from pathlib import Path

import datasets
import pytest
import torch
from transformers import AutoModel

from tests import toys


def same_weights(first, second, tolerance=0.0):
    first = toys.weights(first)
    second = toys.weights(second)
    return all(torch.allclose(first[key], second[key], atol=tolerance, rtol=0) for key in first)


def test_the_folder_holds_the_model_its_state_and_no_pickle(model_dir):
    names = {path.name for path in model_dir.iterdir() if path.is_file()}
    assert names >= {"config.json", "model.safetensors", "tokenizer.json", "trainer_state.json", "README.md"}
    assert {Path(name).suffix for name in names} == {".json", ".safetensors", ".md", ".py"}
    assert not list(model_dir.rglob("training_args.bin"))


def test_bag_labels_alone_find_the_witnesses(mil, train_command):
    toys.write_jsonl(
        "bags.jsonl", [{"texts": b["texts"], "label": b["label"]} for b in toys.planted_bags(160)]
    )
    trained = mil(
        *train_command,
        "--train-file",
        "bags.jsonl",
        "--num_train_epochs",
        4,
        "--metric_for_best_model",
        "loss",
    )
    assert "precision: fp32" in trained.err and "from bag labels" in trained.err
    assert "instance_f1" not in json.loads(trained.out)["validation"]
    metrics = json.loads(
        mil("evaluate", toys.write_jsonl("test.jsonl", toys.planted_bags(50, 1)), "--model", "runs/bags").out
    )
    assert metrics["instance_f1"] > 0.95 and metrics["disagreement"] == 0


def test_the_best_epoch_is_kept_with_its_own_thresholds(mil, train_command):
    worst_is_best = ["--metric_for_best_model", "loss", "--greater_is_better", "true"]
    mil(*train_command, "--num_train_epochs", 3, *worst_is_best, "--output_dir", "out")
    assert json.loads(Path("out/trainer_state.json").read_bytes())["best_model_checkpoint"].endswith(
        "checkpoint-19"
    )
    assert same_weights("out", "out/checkpoint-19")
    kept, first, last = (
        AutoModel.from_pretrained(f"out/{n}").config for n in ("", "checkpoint-19", "checkpoint-57")
    )
    assert kept.instance_threshold == first.instance_threshold != last.instance_threshold


@pytest.mark.parametrize(
    ("flags", "reads_them"),
    [
        ([], False),
        (["--fusion", "mutual_attention", "--instance_labels", "none"], False),
        (["--fusion", "loss_attention"], False),
        (["--fusion", "supervised"], True),
        (["--instance_labels", "train"], True),
    ],
)
def test_scrambled_instance_labels_change_no_weight(mil, train_command, flags, reads_them):
    bags = toys.planted_bags(24)
    rng = random.Random(0)
    scrambled = [bag | {"instance_labels": [rng.randint(0, 1) for _ in bag["texts"]]} for bag in bags]
    validation = toys.write_jsonl("validation.jsonl", toys.planted_bags(10, 1))
    for name, records in (("true", bags), ("scrambled", scrambled)):
        file = toys.write_jsonl(f"{name}.jsonl", records)
        mil(*train_command, *flags, "--train_file", file, "--validation_file", validation)
    assert same_weights("runs/true", "runs/scrambled") != reads_them


def test_with_none_mutual_attention_reports_the_instances_own_score(mil, train_command):
    mil(
        *train_command,
        "--fusion",
        "mutual_attention",
        "--instance_labels",
        "none",
        "--max_steps",
        2,
        "--output_dir",
        "out",
    )
    config = AutoModel.from_pretrained("out").config
    assert (
        config.fusion_settings == {"instance_score": "own"} and "from bag labels" in config.threshold_source
    )


def test_training_goes_on_from_a_trained_model_with_its_head(mil, train_command):
    mil(
        *train_command,
        "--fusion",
        "mutual_attention",
        "--fusion_settings",
        '{"lam": 0.6}',
        "--max_steps",
        1,
        "--output_dir",
        "first",
    )
    mil(
        *train_command,
        "--model_name_or_path",
        "first",
        "--instance_labels",
        "none",
        "--learning_rate",
        0,
        "--max_steps",
        1,
        "--output_dir",
        "second",
    )
    assert same_weights("first", "second")
    assert AutoModel.from_pretrained("second").config.fusion_settings == {"lam": 0.6, "instance_score": "own"}


def test_accumulation_equals_a_larger_batch(mil, train_command):
    plain = [
        "--optim",
        "sgd",
        "--max_grad_norm",
        0,
        "--learning_rate",
        0.05,
    ]  # Adam and clipping would hide a factor
    mil(*train_command, *plain, "--output_dir", "whole")
    halves = [
        "--per_device_train_batch_size",
        4,
        "--gradient_accumulation_steps",
        2,
        "--gradient_checkpointing",
    ]
    mil(*train_command, *plain, *halves, "--output_dir", "halves")
    assert same_weights("whole", "halves", 1e-5)


def test_training_in_bf16(mil, train_command):
    trained = mil(*train_command, "--num_train_epochs", 3, "--bf16", "--output_dir", "out")
    assert "precision: bf16" in trained.err and json.loads(trained.out)["validation"]["bag_f1"] > 0.9


def test_an_arguments_file_gives_flags_and_the_command_line_overrides_it(mil, train_command):
    mil(
        "train",
        toys.ROOT / "configs/paper.json",
        *train_command[1:],
        "--fusion_settings",
        '{"lam": 0.6}',
        "--max_steps",
        2,
    )
    config = AutoModel.from_pretrained("runs/paper").config
    assert (config.fusion, config.fusion_settings, config.consistent_flags) == (
        "mutual_attention",
        {"lam": 0.6},
        False,
    )


def test_a_stream_trains(mil, encoder_dir):
    Path("stream").mkdir()
    for split, count in (("train", 640), ("validation", 20)):
        datasets.Dataset.from_list(toys.planted_bags(count, count)).to_parquet(f"stream/{split}.parquet")
    flags = [
        "--dataset_name",
        "stream",
        "--streaming",
        "--max_steps",
        70,
        "--learning_rate",
        3e-3,
        "--eval_strategy",
        "no",
    ]
    trained = mil("train", "--model_name_or_path", encoder_dir, *flags)
    assert json.loads(trained.out)["validation"]["instance_f1"] > 0.9


def test_with_no_data_named_olid_bags_is_built_and_used(mil, encoder_dir, toy_sources):
    trained = mil(
        "train", "--model_name_or_path", encoder_dir, "--max_steps", 2, "--do_predict", "--bf16", "false"
    )
    evaluated = json.loads(mil("evaluate", "olid_bags", "--model", "runs/olid", "--precision", "fp32").out)
    assert evaluated["bags"] == len(datasets.load_dataset("olid_bags")["test"]) == 21
    assert evaluated["instance_f1"] == json.loads(trained.out)["test"]["instance_f1"]
