"""What do `mil adapt` and `mil train` make of bag labels, when they start from a trained model?

`python -m experiments.loop.bag_labels DATASET` writes `DATASET.json` beside this file. The Tribunal's labels
are real reports, and those of OLID-bags follow from the tweets' own. No run here reads a message's label.
"""

import argparse
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from sklearn.metrics import average_precision_score, roc_auc_score

import modeling_mil
from modeling_mil.cli.train_flags import train_what_is_left
from modeling_mil.hub.dataset_folder import open_dataset
from modeling_mil.training.run_arguments import SMALL_ENCODER

from .bench import Results

WORK_DIR = Path("runs/bag_labels")
CLASSIFIER = "unitary/toxic-bert"
SEED = 42


def measured(model: str, dataset: str) -> dict[str, float]:
    """Score a dataset's test split. A message that stands in several bags counts once."""
    bags = list(open_dataset(dataset)["test"])
    predictions = modeling_mil.load(model).predict(bags)
    messages = {
        message["id"]: (label, message["score"])
        for bag, prediction in zip(bags, predictions, strict=True)
        for label, message in zip(bag["instance_labels"], prediction["instances"], strict=True)
    }
    labels, scores = zip(*messages.values(), strict=True)
    return {
        "message AUC": roc_auc_score(labels, scores),
        "message average precision": average_precision_score(labels, scores),
        "bag AUC": roc_auc_score([bag["label"] for bag in bags], [bag["score"] for bag in predictions]),
    }


def untouched(model: str, dataset: str) -> Iterator[dict[str, float]]:
    """Measure a model as it comes."""
    yield measured(model, dataset)


def adapted(model: str, dataset: str) -> Iterator[dict[str, float]]:
    """Run `mil adapt` on the training split, and measure the result."""
    folder = f"adapted-{dataset}-{Path(model).name}"
    if not Path(folder).exists():
        modeling_mil.adapt(open_dataset(dataset)["train"], folder, model)
    yield measured(folder, dataset)


def trained(model: str, dataset: str, **settings: float) -> Iterator[dict[str, float]]:
    """Run `mil train` with its default recipe, and measure the result."""
    folder = Path(f"trained-{dataset}-{Path(model).name}")
    flags = {"model_name_or_path": model, "dataset_name": dataset, "instance_labels": "none", "seed": SEED}
    train_what_is_left(flags | settings, folder)
    yield measured(str(folder), dataset)


def on_the_tribunal(results: Results) -> None:
    """Measure what the Tribunal's real reports teach the starter, and a bare encoder."""
    results.record("the starter", untouched("starter", "tribunal"))
    results.record("`mil adapt` on the starter", adapted("starter", "tribunal"))
    results.record("`mil train` from the starter", trained("starter", "tribunal"))
    results.record("`mil train` from bare MiniLM", trained(SMALL_ENCODER, "tribunal"))


def on_olid_bags(results: Results) -> None:
    """Measure what a thousand bags teach a Hub classifier, in one epoch."""
    results.record("toxic-bert", untouched(CLASSIFIER, "olid_bags"))
    runs = trained(CLASSIFIER, "olid_bags", max_train_samples=1000, num_train_epochs=1)
    results.record("`mil train` from toxic-bert", runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=["tribunal", "olid_bags"])
    dataset = parser.parse_args().dataset
    file = Path(__file__).resolve().with_name(f"{dataset}.json")
    WORK_DIR.mkdir(parents=True, exist_ok=True)
    with chdir(WORK_DIR):
        if dataset == "tribunal":
            on_the_tribunal(Results(file, modeling_mil.load().fingerprint))
        else:
            on_olid_bags(Results(file, CLASSIFIER))


if __name__ == "__main__":
    main()
