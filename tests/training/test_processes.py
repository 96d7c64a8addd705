import json
import os
import socket
from pathlib import Path

import pytest

from tests import toys
from tests.model.plain_heads import FUSIONS
from tests.training.test_trainer import same_weights

# Starting processes is slow, so one launch runs several commands.
SCRIPT = """
import json, os, sys
from pathlib import Path
import torch
from modeling_mil import MultiInstanceTrainer
from modeling_mil.cli import main
from modeling_mil.training import head_fitting, run, token_vectors

run.compare_with_starter = lambda *arguments: None
token_vectors.CHARACTERS_PER_BLOCK, encoded, encode = 500, [], head_fitting.encode_block
head_fitting.encode_block = lambda model, texts, bf16: encoded.extend(texts) or encode(model, texts, bf16)
thresholds, save = [], MultiInstanceTrainer.save_model
def noting_save(trainer, *arguments, **settings):
    thresholds.append([trainer.model.config.bag_threshold, trainer.model.config.instance_threshold])
    save(trainer, *arguments, **settings)
MultiInstanceTrainer.save_model = noting_save

for command in json.loads(Path("commands.json").read_text()):
    assert main(command) == 0
assert torch.distributed.get_world_size() == 2
Path(f"rank{os.environ['RANK']}.json").write_text(json.dumps(thresholds))
Path(f"encoded{os.environ['RANK']}.json").write_text(json.dumps(encoded))
"""


def launch(*argv):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    config = [
        "--config_file",
        toys.ROOT / "configs/accelerate/two_cpu_processes.yaml",
        "--main_process_port",
        port,
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "CUDA_VISIBLE_DEVICES": ""}
    return toys.python("-m", "accelerate.commands.launch", *config, *argv, env=environment)


@pytest.mark.slow
def test_two_processes_equal_one(mil, train_command, monkeypatch):
    train = toys.write_jsonl("train.jsonl", toys.planted_bags(37))
    validation = toys.write_jsonl("validation.jsonl", toys.planted_bags(13, 1))
    command = [*train_command, "--train_file", train, "--validation_file", validation]
    # SGD without clipping shows a wrongly scaled gradient, and does not magnify rounding as Adam does.
    command += [
        "--per_device_eval_batch_size",
        "3",
        "--optim",
        "sgd",
        "--max_grad_norm",
        "0",
        "--learning_rate",
        "0.05",
    ]
    split = ["--per_device_train_batch_size", "2", "--gradient_accumulation_steps", "2"]
    variants = {fusion: ["--fusion", fusion] for fusion in FUSIONS}
    variants["recomputed"] = ["--activation_checkpointing", "--tokens_per_pass", "16"]
    variants["features"] = ["--corpus_features", "tfidf", "noun_counts", "--positive_weight", "balanced"]
    long = toys.write_jsonl("long.jsonl", toys.long_bags(60, 10))
    variants["sampled"] = ["--train_file", long, "--fusion", "score_max", "--top_instances", "4"]
    commands = [[*command, *split, *flags, "--output_dir", f"two/{name}"] for name, flags in variants.items()]
    Path("stream").mkdir()
    for file in (train, validation):
        Path("stream", file).write_bytes(Path(file).read_bytes())
    stream = [
        "--dataset_name",
        "stream",
        "--streaming",
        "--max_steps",
        "6",
        "--bf16",
        "--output_dir",
        "two/stream",
    ]
    fitted = [*command, "--train_file", long, "--learning_rate", "0"]
    commands.append([*fitted, *split, "--output_dir", "two/fitted"])
    Path("commands.json").write_text(json.dumps([*commands, [*train_command[:3], *stream]]), encoding="utf-8")
    Path("script.py").write_text(SCRIPT, encoding="utf-8")
    launch("script.py")

    assert Path("rank0.json").read_bytes() == Path("rank1.json").read_bytes()
    first, second = (set(json.loads(Path(f"encoded{rank}.json").read_bytes())) for rank in (0, 1))
    assert first and second and not first & second
    monkeypatch.setattr("modeling_mil.training.token_vectors.CHARACTERS_PER_BLOCK", 500)
    mil(*fitted, "--output_dir", "one/fitted")
    assert same_weights("one/fitted", "two/fitted", 2e-3)
    streamed = json.loads(Path("two/stream/train_results.json").read_bytes())
    assert (streamed["processes"], streamed["precision"]) == (2, "bf16")
    for name, flags in variants.items():
        mil(*command, *flags, "--output_dir", f"one/{name}")
        assert same_weights(f"one/{name}", f"two/{name}", 1e-5), name
        one, two = (json.loads(Path(n, name, "train_results.json").read_bytes()) for n in ("one", "two"))
        assert (one["processes"], two["processes"]) == (1, 2)
        for metric in ("bag_f1", "bag_accuracy", "instance_f1", "instance_accuracy", "disagreement", "loss"):
            assert two["validation"][metric] == pytest.approx(one["validation"][metric], abs=1e-5), name


def test_two_processes_score_a_file_in_order(mil, model_dir):
    command = [
        "predict",
        toys.write_jsonl("bags.jsonl", toys.planted_bags(11)),
        "--model",
        model_dir,
        "--batch_size",
        2,
    ]
    assert "processes: 2" in launch("-m", "modeling_mil", *command, "--output", "two.jsonl").stderr
    one = toys.read_jsonl(mil(*command).out)
    two = toys.read_jsonl(Path("two.jsonl").read_text(encoding="utf-8"))
    assert [bag["id"] for bag in two] == [bag["id"] for bag in one]
    assert toys.scores(two) == pytest.approx(toys.scores(one), abs=1e-6)
