"""One trained model's test figures, under each way of reading it."""

import hashlib
import json
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from datasets_scripts.bag_records import Message, bag_record
from datasets_scripts.olid_bags import draw_bags
from datasets_scripts.olid_tweets import read_olid
from modeling_mil import BagLayout
from modeling_mil.evaluation.bootstrap import resampled_metrics
from modeling_mil.evaluation.metrics import Outcomes, compute_metrics, macro_f1
from modeling_mil.evaluation.thresholds import choose_thresholds
from modeling_mil.hub.dataset_folder import open_dataset
from modeling_mil.model.fusion import build_head
from modeling_mil.model.prediction import BagScores, TextScores
from modeling_mil.model.scoring import prediction_records

from .grid import SIMULATED

DRAWS = 20
METRICS = ("bag_f1", "bag_accuracy", "instance_f1", "instance_accuracy", "disagreement")
Bags = list[dict[str, Any]]


class Encoded:
    """Sets of bags, encoded once, for the head to read in several ways."""

    @torch.no_grad()
    def __init__(self, model: Any, sets: list[Bags]) -> None:
        self.model = model
        self.sets = sets
        self.bags = [{"id": None, **bag} for bags in sets for bag in bags]
        inputs = model.processor(self.bags).to(model.device)
        self.layout = BagLayout(inputs["lengths"] > 0)
        self.vectors = model.encode(**inputs)

    @torch.no_grad()
    def outcomes(self, with_instance_labels: bool = True) -> list[Outcomes]:
        """For each set, by the model's present head and thresholds."""
        logits = self.model.fuse(self.vectors, self.layout)
        of_bags = logits.bags[:, 0].double().sigmoid().cpu().numpy()
        of_texts = TextScores(logits.instances[:, :1].double().sigmoid().cpu().numpy())
        settings = replace(self.model.config.settings(), category_thresholds={})
        texts: list[Any] = [bag["texts"] for bag in self.bags]
        predictions = prediction_records(settings, self.bags, texts, BagScores(of_bags, of_texts))
        references = (bag if with_instance_labels else {"label": bag["label"]} for bag in self.bags)
        pairs = zip(predictions, references, strict=True)
        return [Outcomes.of(next(pairs) for _ in bags) for bags in self.sets]


def encode_validation(model: Any, trained_on: str) -> Encoded:
    """The validation bags, and then a set that holds each of their messages once."""
    bags = _split(trained_on, "validation")
    tweets = single_tweets("validation") if trained_on.startswith((SIMULATED, "olid_bags")) else bags
    return Encoded(model, [bags, tweets])


def validation_figures(validation: Encoded) -> dict[str, float]:
    """What a search may choose by, at the model's own thresholds."""
    of_bags, once = validation.outcomes()
    return {
        "bag_f1": round(macro_f1(of_bags.bags.labels, of_bags.bags.flags), 4),
        "bag_auc": round(roc_auc_score(of_bags.bags.labels, of_bags.bags.scores), 4),
        **_counted_once(once, validation.model.config.instance_threshold),
    }


def score_model(validation: Encoded, trained_on: str, transfer_to: list[str]) -> dict[str, Any]:
    """Figures by test set and by reading. Thresholds always come from `trained_on`'s validation split."""
    model = validation.model
    if trained_on.startswith(SIMULATED):
        [once] = Encoded(model, [single_tweets("test")]).outcomes()
        return {
            "olid": {"label_free": {"counted_once": _counted_once(once, model.config.instance_threshold)}}
        }
    tested_on = [trained_on.removesuffix("_relabelled"), *transfer_to]
    tests = {name: Encoded(model, sets_to_test(name)) for name in tested_on}
    results: dict[str, Any] = {name: {"fingerprint": _fingerprint(test.bags)} for name, test in tests.items()}
    has_consistent_flags = model.config.consistent_flags
    readings = {"paper": {}, "label_free": model.head.label_free_settings}
    if model.config.fusion == "mutual_attention":
        readings["without_i2b"] = {"i2b": False}
    for reading, settings in readings.items():
        _rebuild_head(model, settings)
        label_free = reading == "label_free"
        outcomes, _ = validation.outcomes(with_instance_labels=not label_free)
        model.config.update(
            {"consistent_flags": label_free, **choose_thresholds(outcomes, label_free)._asdict()}
        )
        for name, test in tests.items():
            results[name][reading] = _figures(test, with_bootstrap=not label_free or has_consistent_flags)
    if trained_on.startswith("olid "):  # Lim and Tayyar Madabushi do not tune a threshold
        model.config.update({"consistent_flags": False, "bag_threshold": 0.5, "instance_threshold": 0.5})
        for name, test in tests.items():
            results[name]["at_half"] = _figures(test, with_bootstrap=True)
    return results


def _split(dataset: str, split: str) -> Bags:
    name, _, config = dataset.partition(" ")
    return list(open_dataset(name, config=config or None)[split])


def _rebuild_head(model: Any, settings: dict[str, Any]) -> None:
    config = model.config
    head = build_head(config.fusion, config.vector_width(), 1, config.fusion_settings | settings)
    head.load_state_dict(model.head.state_dict())
    model.head = head.to(model.device).eval()


@cache
def sets_to_test(name: str) -> list[Bags]:
    """The draws, the standard one first, and last a set that holds each test message once."""
    standard = _split(name, "test")
    if name != "olid_bags":
        return [standard, standard]
    tweets: list[Message] = read_olid(None, seed=0)["test"]
    draws = [draw_bags(tweets, "test", seed=0, draw=draw) for draw in range(1, DRAWS)]
    return [standard, *draws, single_tweets("test")]


def single_tweets(split: str) -> Bags:
    """Give a split of OLID, with each tweet as a bag of one."""
    return [bag_record(tweet.id, [tweet]) for tweet in read_olid(None, seed=0)[split]]


def _counted_once(once: Outcomes, threshold: float) -> dict[str, float]:
    known = once.instances.labelled()
    return {
        "instance_f1": round(macro_f1(known.labels, known.scores >= threshold), 4),
        "instance_auc": round(roc_auc_score(known.labels, known.scores), 4),
    }


def _figures(test: Encoded, with_bootstrap: bool) -> dict[str, Any]:
    *draws, once = test.outcomes()
    metrics = [compute_metrics(draw) for draw in draws]
    figures = {
        "standard": {name: round(metrics[0][name], 4) for name in METRICS},
        "mean_of_draws": {name: round(float(np.mean([m[name] for m in metrics])), 4) for name in METRICS},
        "counted_once": _counted_once(once, test.model.config.instance_threshold),
    }
    if not with_bootstrap:
        return figures
    # What is resampled: tweets where bags share them, else whole threads.
    key = "instance_ids" if len(draws) > 1 else "id"
    units = [[np.atleast_1d(bag[key]).tolist() for bag in bags] for bags in test.sets]
    samples = resampled_metrics(draws, units[:-1], once, units[-1])
    return figures | {
        "bootstrap": {name: " ".join(f"{v:.4f}" for v in values) for name, values in samples.items()}
    }


def _fingerprint(bags: Bags) -> str:
    content = json.dumps([(bag["instance_ids"], bag["instance_labels"]) for bag in bags])
    return hashlib.sha256(content.encode()).hexdigest()[:16]
