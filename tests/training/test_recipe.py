import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, set_seed

from modeling_mil import (
    BertForMultiInstanceClassification,
    MultiInstanceConfig,
    MultiInstanceTrainer,
    MultiInstanceTrainingArguments,
)
from modeling_mil.training.data_shape import DataShape
from modeling_mil.training.recipe import Start, choose_recipe
from tests import toys
from tests.training.test_trainer import same_weights


def unlabelled(bags):
    return [{key: bag[key] for key in ("id", "texts", "label")} for bag in bags]


def arguments(**settings):
    return MultiInstanceTrainingArguments(**{"output_dir": "python", "bf16": False} | settings)


def recipe_for(bags, config=None, **settings):
    start = Start(config or MultiInstanceConfig(toys.encoder_config()), True, True)
    return choose_recipe(start, DataShape.of(bags, None, True), arguments(**settings))


@pytest.mark.parametrize(
    ("make", "flags", "settings"),
    [
        (lambda seed: toys.long_bags(40, 20, seed), [], {"pooling": "attention", "num_hidden_layers": 1}),
        (
            lambda seed: unlabelled(toys.planted_bags(40, seed)),
            ["--fusion", "mutual_attention"],
            {"fusion": "mutual_attention"},
        ),
    ],
)
def test_the_command_and_python_end_alike(mil, encoder_dir, make, flags, settings):
    files = [toys.write_jsonl(f"{seed}.jsonl", make(seed)) for seed in (0, 1)]
    data = ["--train_file", files[0], "--validation_file", files[1], "--model_name_or_path", encoder_dir]
    printed = mil(
        "train", *data, *flags, "--num_train_epochs", 2, "--bf16", "false", "--output_dir", "command"
    ).err

    set_seed(42)
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, **settings)
    parameters = list(model.parameters())
    trainer = MultiInstanceTrainer(
        model, arguments(num_train_epochs=2), train_dataset=make(0), eval_dataset=make(1)
    )
    trainer.train()
    trainer.save_model()

    assert all(before is after for before, after in zip(parameters, model.parameters(), strict=True))
    assert same_weights("command", "python") and str(trainer.recipe) in printed
    for file in ("config.json", "recipe.json"):
        assert json.loads(Path("command", file).read_bytes()) == json.loads(Path("python", file).read_bytes())
    scores = [
        toys.scores(trained.predict(make(2), precision="fp32"))
        for trained in (AutoModel.from_pretrained("command"), model)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)
    assert model.config.fusion_settings == ({"instance_score": "own"} if flags else {})


def test_a_base_size_encoder_trains_more_gently():
    wide = MultiInstanceConfig(toys.encoder_config())
    wide.encoder_config.hidden_size = 768
    bags = toys.planted_bags(8)
    assert (recipe_for(bags).learning_rate, recipe_for(bags, wide).learning_rate) == (5e-5, 2e-5)


def test_the_default_epochs_do_not_depend_on_the_processes(monkeypatch):
    bags = toys.planted_bags(4000)
    alone = recipe_for(bags)
    monkeypatch.setattr(MultiInstanceTrainingArguments, "world_size", 4)
    shared = recipe_for(bags)
    assert (alone.epochs, alone.bags_per_step, shared.epochs, shared.bags_per_step) == (1, 8, 1, 32)


def test_a_head_trained_with_no_validation_is_not_fitted_anew(encoder_dir):
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir)
    settings = {"max_steps": 1, "eval_strategy": "no", "save_strategy": "no"}
    MultiInstanceTrainer(model, arguments(**settings), train_dataset=toys.planted_bags(8)).train()
    model.save_pretrained("first")
    again = AutoModel.from_pretrained("first")
    MultiInstanceTrainer(
        again, arguments(learning_rate=0, **settings), train_dataset=toys.long_bags(8, 4)
    ).train()
    torch.testing.assert_close(again.head.state_dict(), model.head.state_dict())


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--seed", 1], "seed 42"),
        (["--num_train_epochs", 2], "epochs 1.0"),
        (["--train_file", "other.jsonl"], "has data"),
        (["--weight_decay", 0.1], "weight_decay"),
    ],
)
def test_resuming_another_run_is_refused(mil, train_command, flags, named):
    command = [*train_command, "--output_dir", "out", "--max_steps", 1]
    toys.write_jsonl("other.jsonl", toys.planted_bags(160, seed=1))
    mil(*command)
    assert named in mil(*command, *flags, "--resume_from_checkpoint", "out", code=2).err


def test_resuming_with_no_optimiser_is_refused(mil, train_command):
    command = [*train_command, "--output_dir", "out", "--max_steps", 1, "--save_only_model"]
    mil(*command)
    assert "no optimiser state" in mil(*command, "--resume_from_checkpoint", "out", code=2).err


def test_workers_that_live_on_change_no_weight(mil, train_command):
    command = [*train_command, "--train_file", toys.write_jsonl("long.jsonl", toys.long_bags(24, 12))]
    command += ["--num_train_epochs", 3, "--learning_rate", 0.02, "--load_best_model_at_end", "false"]
    mil(*command, "--output_dir", "plain")
    mil(*command, "--output_dir", "workers", "--dataloader_num_workers", 1, "--dataloader_persistent_workers")
    assert same_weights("plain", "workers")


@pytest.mark.parametrize("fusion", ["score_noisy_or", "score_max"])
def test_validation_counts_every_bag_and_blank_messages_as_evaluate_does(mil, train_command, fusion):
    bags = toys.planted_bags(40, seed=1)
    for bag in bags[1:24:2]:
        bag["texts"] = [
            " " if label else text for text, label in zip(bag["texts"], bag["instance_labels"], strict=True)
        ]
    flags = [
        "--validation_file",
        toys.write_jsonl("validation.jsonl", bags),
        "--dataloader_drop_last",
        "--fusion",
        fusion,
    ]
    trained = json.loads(mil(*train_command, *flags, "--output_dir", "out").out)["validation"]
    evaluated = json.loads(mil("evaluate", "validation.jsonl", "--model", "out", "--precision", "fp32").out)
    for metric in ("bag_f1", "bag_accuracy", "instance_f1", "instance_recall", "disagreement"):
        assert trained[metric] == pytest.approx(evaluated[metric]), metric


@pytest.mark.parametrize("fusion", ["score_noisy_or", "mutual_attention"])
def test_after_bf16_the_weights_and_the_scores_are_fp32(encoder_dir, fusion):
    model = BertForMultiInstanceClassification.from_pretrained(encoder_dir, fusion=fusion)
    bags = toys.planted_bags(8)
    args = arguments(bf16=True, bf16_full_eval=True, max_steps=1)
    trainer = MultiInstanceTrainer(model, args, train_dataset=bags, eval_dataset=bags)
    trainer.train()
    trainer.evaluate()
    trainer.save_model()
    assert {weight.dtype for weight in toys.weights("python").values()} == {torch.float32}
    scores = [
        toys.scores(trained.predict(bags, precision="fp32"))
        for trained in (AutoModel.from_pretrained("python"), model)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)
