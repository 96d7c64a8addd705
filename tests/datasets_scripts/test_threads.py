import re
from pathlib import Path

import datasets
import pytest

from datasets_scripts.masking import mask
from datasets_scripts.minor import split_threads
from tests import toys


def loaded(name):
    return {split: list(bags) for split, bags in datasets.load_dataset(name).items()}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (".@Some_One hi@Other and u/third", ".@USER hi@USER and @USER"),
        ("see https://example.com/a?b=1 or www.example.org", "see URL or URL"),
        ("pic.example.com/abc, example.com", "URL URL"),
        ("write to a.b@example.com", "write to EMAIL"),
        ("call (202) 555-0143 or +44 20 7946 0958 or 555.0143.", "call PHONE or PHONE or PHONE."),
        (
            "1,000,000 votes in 2016-2018, at 10.30 @ home. Ok.Then",
            "1,000,000 votes in 2016-2018, at 10.30 @ home. Ok.Then",
        ),
    ],
)
def test_masking(text, masked):
    assert mask(text) == masked


def test_minor_is_masked_threads_with_the_annotators_labels(mil, toy_sources, model_dir):
    mil("build", "minor", "--annotator", model_dir)
    splits = loaded("minor")
    assert [len(bags) for bags in splits.values()] == [64, 8, 8]
    bags = [bag for split in splits.values() for bag in split]
    predictions = toys.read_jsonl(
        mil("predict", toys.write_jsonl("all.jsonl", bags), "--model", model_dir).out
    )
    for bag, prediction in zip(bags, predictions, strict=True):
        post = int(bag["id"][1:])
        assert bag["instance_ids"] == [f"p{post}", f"r{2 * post}", f"r{2 * post + 1}"]
        assert all(re.fullmatch("@USER [a-z ]+ URL", text) for text in bag["texts"][1:])
        assert bag["instance_labels"] == [message["flagged"] for message in prediction["instances"]]
    assert {bag["label"] for bag in bags} == {0, 1}
    assert "measure agreement with the annotator" in Path("minor/README.md").read_text(encoding="utf-8")


def test_minor_trains_its_own_annotator(mil, toy_sources, encoder_dir, monkeypatch):
    monkeypatch.setattr("modeling_mil.training.run_arguments.SMALL_ENCODER", str(encoder_dir))
    monkeypatch.setattr("modeling_mil.training.run_arguments.BASE_ENCODER", str(encoder_dir))
    mil("build", "minor")
    assert "fusion: supervised" in Path("minor/README.md").read_text(encoding="utf-8")
    assert len(loaded("minor")["train"]) == 64


def test_own_threads_and_human_test_labels(mil, model_dir):
    threads = [{"id": f"t{n}", "texts": [f"post {n // 2}", "you clown @someone"]} for n in range(40)]
    labels = [{"id": f"t{n}", "instance_labels": [1, 0]} for n in (0, 1)]
    command = [
        "build",
        "minor",
        "--annotator",
        model_dir,
        "--threads_file",
        toys.write_jsonl("threads.jsonl", threads),
    ]
    mil(*command, "--test_labels_file", toys.write_jsonl("labels.jsonl", labels))
    splits = loaded("minor")
    assert [{key: bag[key] for key in ("id", "instance_labels")} for bag in splits["test"]] == labels
    posts = [{bag["texts"][0] for bag in bags} for bags in splits.values()]
    assert len(set.union(*posts)) == sum(map(len, posts)) == 20
    assert (
        "'t1'" in mil(*command, "--test_labels_file", toys.write_jsonl("half.jsonl", labels[:1]), code=2).err
    )


def test_toxichat_and_its_relabelled_twin(mil, toy_sources, tmp_path):
    toys.new_model(instance_threshold=0.0).save_pretrained("flags_all")
    mil("build", "toxichat")
    mil("build", "toxichat", "--annotator", "flags_all", "--output_dir", "relabelled")
    crowd = loaded("toxichat")
    relabelled = loaded("relabelled")
    for key in ("texts", "label", "instance_labels"):
        assert [bag[key] for bag in crowd["train"]] == [bag[key] for bag in toys.planted_bags(24)]
    assert relabelled["test"] == crowd["test"]
    assert all(all(bag["instance_labels"]) for bag in relabelled["train"] + relabelled["validation"])


def test_the_real_toxichat(mil, real_data):
    mil("build", "toxichat")
    splits = loaded("toxichat")
    assert [len(bags) for bags in splits.values()] == [1400, 300, 300]
    assert sum(len(bag["texts"]) for bags in splits.values() for bag in bags) == 4623


def test_a_tribunal_bag_is_a_player_and_its_label_is_the_report(mil, toy_sources):
    mil("build", "tribunal")
    splits = loaded("tribunal")
    matches = [{bag["id"].split("-")[0] for bag in bags} for bags in splits.values()]
    assert [*map(len, matches)] == [12, 3, 5] and len(set().union(*matches)) == 20
    players = [(bag["texts"], bag["label"], bag["instance_labels"]) for bag in splits["test"]]
    assert players == [(["nice shot", "NA"], 1, [0, 0]), (["you clown"], 0, [1])] * 5
    card = Path("tribunal/README.md").read_text(encoding="utf-8")
    assert "weak label" in card and "| test | 10 | 50.0% | 15 | 33.3% | 0.0% |" in card


def test_the_real_tribunal(mil, real_data):
    mil("build", "tribunal")
    bags = [bag for split in loaded("tribunal").values() for bag in split]
    assert len({bag["id"].split("-")[0] for bag in bags}) == 101
    assert sum(len(bag["texts"]) for bag in bags) == 15_171 - 116
    assert sum(bag["label"] for bag in bags) == 99
    assert sum(len(bag["texts"]) for bag in bags if bag["label"]) == 2917


def test_nothing_private_survives_in_the_real_minor(real_data):
    threads = [thread for split in split_threads(None, None, None, 0).values() for thread in split]
    assert len(threads) == 4271
    private = re.compile(
        r"@(?!USER\b)\w|https?:/|www\.|\bt\.co\b|\.com\b|\d{3}\W{0,2}\d{3}\W?\d{4}", re.IGNORECASE
    )
    assert [text for thread in threads for text in thread["texts"] if private.search(text)] == []
