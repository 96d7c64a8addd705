import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants
from transformers import AutoModel

import modeling_mil
from experiments.starter import training
from experiments.starter.__main__ import main as rebuild
from modeling_mil.hub import starter
from tests import toys

BAGS = [["Thanks, that fixed it!", "you are a useless idiot"], ["See you on Sunday."]]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(starter, "cached_assets_path", lambda *_: tmp_path / "cache")


def test_a_rebuilt_starter_scores_as_it_was_trained_and_is_merged_once(
    mil, toy_sources, encoder_dir, train_command, monkeypatch
):
    trainers, train = [], training.MultiInstanceTrainer.train
    monkeypatch.setattr(
        training.MultiInstanceTrainer, "train", lambda self, *a: trainers.append(self) or train(self, *a)
    )
    rebuild(
        [
            "--encoder",
            str(encoder_dir),
            "--learning_rate",
            "3e-3",
            "--epochs",
            "1",
            "--output_dir",
            "packaged",
        ]
    )
    monkeypatch.setattr(starter, "PACKAGED", Path("packaged"))
    bags = toys.planted_bags(10)
    file = toys.write_jsonl("bags.jsonl", bags)
    first, second = mil("predict", file, "--precision", "fp32"), mil("evaluate", file, "--model", "starter")
    trained = trainers[0].model.predict(bags, precision="fp32")
    assert toys.scores(toys.read_jsonl(first.out)) == pytest.approx(toys.scores(trained), abs=2e-3)
    assert "Setting up" in first.err and "Setting up" not in second.err
    assert (
        AutoModel.from_pretrained(modeling_mil.starter_path()).config.bag_threshold
        == trainers[0].model.config.bag_threshold
    )
    assert "| Sikhs |" in Path(modeling_mil.starter_path(), "README.md").read_text(encoding="utf-8")
    going_on = mil(
        *train_command, "--model_name_or_path", "starter", "--instance_labels", "none", "--max_steps", 1
    )
    assert "not label-free" in going_on.err
    assert "and message labels" in Path("runs/train/README.md").read_text(encoding="utf-8")


def test_the_packaged_starter_is_small_and_points_at_the_insult():
    assert sum(path.stat().st_size for path in starter.PACKAGED.iterdir()) < 10e6
    predictions = AutoModel.from_pretrained(modeling_mil.starter_path()).predict(BAGS)
    assert [[message["flagged"] for message in bag["instances"]] for bag in predictions] == [
        [False, True],
        [False],
    ]


def test_an_upgrade_of_the_card_reaches_the_merged_copy(monkeypatch, tmp_path):
    monkeypatch.setattr(starter, "PACKAGED", shutil.copytree(starter.PACKAGED, tmp_path / "packaged"))
    starter.starter_path()
    (starter.PACKAGED / starter.CARD).write_text("A later card", encoding="utf-8")
    assert Path(starter.starter_path(), starter.CARD).read_text(encoding="utf-8") == "A later card"


def test_with_no_encoder_at_hand_it_says_so_and_leaves_no_half_model(mil, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    file = toys.write_jsonl("bags.jsonl", [{"texts": ["hi"]}])
    assert "Could not load or download" in mil("predict", file, code=2).err
    assert not any(path.is_dir() for path in (tmp_path / "cache").iterdir())


@pytest.mark.slow
def test_the_cards_figures_are_the_packaged_starters(mil, real_data):
    card = (starter.PACKAGED / starter.CARD).read_text(encoding="utf-8")
    metrics = json.loads(mil("evaluate", "toxichat", "--precision", "fp32").out)
    assert f"| ToxiChat's messages | {metrics['instance_f1']:.3f} |" in card
