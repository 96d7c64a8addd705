import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from modeling_mil.audit.drawing import LiveDraw, draw
from modeling_mil.audit.estimates import Labels, labels_to_halve
from tests import toys
from tests.review.test_second_day import serious_faults


def traffic(count=4000):
    chance = np.random.default_rng(0)
    is_abuse = chance.random(count) < 0.03
    scores = expit(chance.normal(5 * is_abuse - 3, 1.7))
    messages = [
        {"score": score, "flagged": score > 0.8, "key": n, "text_hash": ""} for n, score in enumerate(scores)
    ]
    return is_abuse, scores > 0.8, {"key": "a", "instances": messages, "model_policy": {"threshold": 0.8}}


def test_intervals_hold_the_truth_and_weights_add_up_to_the_traffic():
    (is_abuse, flags, bag), held, totals = traffic(), [], []
    truth = {
        "prevalence": is_abuse.mean(),
        "precision": is_abuse[flags].mean(),
        "recall": flags[is_abuse].mean(),
    }
    for seed in range(60):
        drawn = draw([bag], 200, seed, lambda own, _: own)
        places, weights = [own.order[1] for own in drawn], np.array([own.weight for own in drawn])
        figures = Labels(is_abuse[places], weights).figures(flags[places])
        held.append([own["low"] <= truth[name] <= own["high"] for name, own in figures.items()])
        totals.append(weights.sum())
    assert np.mean(held, axis=0).min() >= 0.9 and np.mean(totals) == pytest.approx(4000, rel=0.03)
    assert flags[places].mean() > 3 * flags.mean() and places != sorted(places)


def test_a_live_draw_takes_about_its_share_and_stands_for_all():
    weights = LiveDraw(0.05).weights(traffic(20_000)[2])
    assert (len(weights), sum(weights.values())) == pytest.approx((1000, 20_000), rel=0.1)


def test_worked_examples():
    is_abuse, flags = np.array([1, 1, 0, 0, 0], bool), np.array([1, 0, 1, 0, 0], bool)
    figures = Labels(is_abuse, np.array([1.0, 3, 4, 10, 22])).figures(flags)
    assert [own["estimate"] for own in figures.values()] == pytest.approx([0.1, 0.2, 0.25])
    assert Labels(flags, np.full(5, 50.0)).figures(flags)["recall"]["low"] < 0.6
    whole = Labels(is_abuse, np.ones(5)).figures(flags)["precision"]
    assert whole == {"estimate": 0.5, "low": 0.5, "high": 0.5}
    assert labels_to_halve(300, 1e12) == 900


def fill_in(name, label, delimiter=",", encoding="utf-8-sig"):
    with open("sample.csv", encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": label(row["text"])} for row in csv.DictReader(file)]
    if delimiter == ";":
        rows = [row | {"weight": row["weight"].replace(".", ",")} for row in reversed(rows)]
    with open(name, "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return name


@pytest.fixture
def audit(mil, small_starter):
    """The model flags "clown" and "fool", each in 5% of the traffic. Only the first is abuse here."""
    chance = random.Random(0)
    texts = [toys.planted_text(chance, number % 10 == 0) for number in range(1500)]
    toys.write_jsonl("in.jsonl", [{"id": f"t{n}", "texts": texts[n : n + 5]} for n in range(0, 1500, 5)])
    mil("predict", "in.jsonl", "--model", small_starter, "--output", "scored.jsonl")
    mil("sample", "scored.jsonl", "--size", 200, "--output", "sample.csv")

    def run(*arguments):
        Path("out.json").unlink(missing_ok=True)
        printed = mil("audit", "--model", small_starter, *arguments, "--output", "out.json")
        return json.loads(Path("out.json").read_bytes()) | {"words": printed.out}

    return run


def test_a_sample_measures_the_flags_however_it_was_saved(mil, audit, small_starter, visit):
    assert not {"score", "flagged"} & {*Path("sample.csv").read_text("utf-8-sig").splitlines()[0].split(",")}
    assert "no labels" in mil("audit", "sample.csv", code=2).err
    assert "may hold labels" in mil("sample", "scored.jsonl", "--output", "sample.csv", code=2).err
    report = audit(fill_in("a.csv", lambda text: int("clown" in text)), "--precision", 0.99)
    assert [report[name]["estimate"] for name in ("prevalence", "precision", "recall")] == pytest.approx(
        [0.05, 0.5, 1], rel=0.25
    )
    assert "more labels would halve" in report["words"] and report["warnings"] == []
    saved = audit(fill_in("b.csv", lambda text: "Yes" if "clown" in text else "no ", ";", "cp1252"))
    assert saved["precision"] == report["precision"]
    later = audit("a.csv", fill_in("c.csv", lambda text: int("clown" in text or "fool" in text)))
    assert later["change_since"]["precision"]["low"] > 0.2
    mil("audit", "a.csv", "--model", small_starter, "--output", "audit.html")
    assert serious_faults(page := visit("audit.html")) == [] and page.locator("polyline").count() >= 2


def test_it_warns_of_skipped_rows_and_of_labels_that_the_model_learned_from(mil, audit, small_starter):
    skipping = audit(fill_in("a.csv", lambda text: "" if "fool" in text else int("clown" in text)))
    assert "not missing at random" in skipping["warnings"][0] and skipping["unlabelled"] > 20
    fill_in("b.csv", lambda text: int("clown" in text))
    card = mil("adapt", "b.csv", "--model", small_starter, "--output_dir", "new").out
    assert "Verdict: gain" in card and "<" not in card
    report = audit("b.csv", "--model", "new", "--baseline", small_starter)
    assert (
        report["change"]["precision"]["low"] > 0.2
        and "learned from 200 of these 200" in report["warnings"][0]
    )
