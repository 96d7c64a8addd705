import json
from pathlib import Path

import datasets
import pytest

from modeling_mil.hub.dataset_folder import open_dataset
from tests import toys


def test_olid_has_a_config_for_each_sub_task(mil, toy_sources):
    mil("build", "olid")
    offensive = datasets.load_dataset("olid")
    targeted = datasets.load_dataset("olid", "b")
    assert [[len(bags) for bags in task.values()] for task in (offensive, targeted)] == [
        [240, 60, 60],
        [60, 15, 15],
    ]
    assert all(bag["label"] == ("clown" in bag["texts"][0]) for bags in targeted.values() for bag in bags)
    flags = [
        "--dataset_name",
        "olid",
        "--dataset_config_name",
        "b",
        "--max_train_samples",
        40,
        "--do_predict",
    ]
    trained = mil("train", "--model_name_or_path", "none", *flags)
    assert "Train: 40 conversations" in trained.err and "Test: 15 conversations" in trained.err


def write_solid(task, rows, header="id\ttext\taverage\tstd"):
    Path(f"task_{task}_distant.tsv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")


@pytest.mark.parametrize(
    ("task", "cuts", "labels"),
    [
        ("a", {}, [1, 0, 1]),
        ("a", {"cut": 0.7}, [1, 0, 0]),
        ("a", {"max_std": 0.2}, [1, 0]),
        ("b", {}, [0, 1, 0]),
    ],
)
def test_solids_cuts(task, cuts, labels):
    write_solid(task, ['1\t"you clown\t0.9\t0.1', "2\thi\t0.1\t0.1", "3\twell\t0.6\t0.4"])
    bags = list(open_dataset("solid", ".", config=task, **cuts)["train"])
    assert [bag["label"] for bag in bags] == labels and bags[0]["texts"] == ['"you clown']


def test_tfidf_and_training_feed_from_solids_stream(mil):
    texts = [
        (text, label)
        for bag in toys.planted_bags(1200)
        for text, label in zip(bag["texts"], bag["instance_labels"], strict=True)
    ]
    write_solid("b", [f"{n}\t{text}\t{0.9 - 0.8 * label}\t0.1" for n, (text, label) in enumerate(texts)])
    flags = ["--dataset_name", "solid", "--dataset_config_name", "b", "--data_dir", ".", "--max_steps", 100]
    assert json.loads(mil("train", "--model_name_or_path", "none", *flags).out)["validation"]["bag_f1"] > 0.9


def test_a_copy_of_solid_without_texts_is_explained(mil):
    write_solid("a", ["1\t0.9\t0.1"], header="id\taverage\tstd")
    assert (
        "only tweet ids"
        in mil("train", "--dataset_name", "solid", "--data_dir", ".", "--max_steps", 1, code=2).err
    )
