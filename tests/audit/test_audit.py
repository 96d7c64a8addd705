import csv
import itertools
import json
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from modeling_mil.audit.drawing import LiveDraw, draw
from modeling_mil.audit.estimates import Labels, labels_to_halve
from modeling_mil.evaluation.thresholds import Goal, weighted_threshold
from modeling_mil.review.db.sources import read_decisions
from tests import toys
from tests.review.test_second_day import serious_faults


def traffic(count=4000):
    rng = np.random.default_rng(0)
    is_abuse = rng.random(count) < 0.03
    scores = expit(rng.normal(5 * is_abuse - 3, 1.7))
    messages = [
        {"score": score, "flagged": score > 0.8, "identity": f"m{n}"} for n, score in enumerate(scores)
    ]
    return is_abuse, scores > 0.8, {"key": "a", "instances": messages, "model_policy": {"threshold": 0.8}}


def test_intervals_hold_the_truth_and_weights_add_up_to_the_traffic():
    (is_abuse, flags, bag) = traffic()
    held = []
    totals = []
    truth = {
        "prevalence": is_abuse.mean(),
        "precision": is_abuse[flags].mean(),
        "recall": flags[is_abuse].mean(),
    }
    for seed in range(60):
        drawn = draw([bag], 200, seed, lambda figure: figure.copy)
        places = [row.order[1] for row in drawn]
        weights = np.array([row.weight for row in drawn])
        figures = Labels(is_abuse[places], weights).figures(flags[places])
        held.append([figure["low"] <= truth[name] <= figure["high"] for name, figure in figures.items()])
        totals.append(weights.sum())
    assert np.mean(held, axis=0).min() >= 0.9 and np.mean(totals) == pytest.approx(4000, rel=0.03)
    assert flags[places].mean() > 3 * flags.mean() and places != sorted(places)


def test_a_live_draw_takes_about_its_share_and_stands_for_all():
    weights = [weight for weight, _ in LiveDraw(0.05).draw(traffic(20_000)[2]).values()]
    assert (len(weights), sum(weights)) == pytest.approx((1000, 20_000), rel=0.1)


def test_worked_examples():
    is_abuse = np.array([1, 1, 0, 0, 0], bool)
    flags = np.array([1, 0, 1, 0, 0], bool)
    figures = Labels(is_abuse, np.array([1.0, 3, 4, 10, 22])).figures(flags)
    assert [figure["estimate"] for figure in figures.values()] == pytest.approx([0.1, 0.2, 0.25])
    assert Labels(flags, np.full(5, 50.0)).figures(flags)["recall"]["low"] < 0.6
    whole = Labels(is_abuse, np.ones(5)).figures(flags)["precision"]
    assert whole == {"estimate": 0.5, "low": 0.5, "high": 0.5}
    assert labels_to_halve(300, 1e12) == 900


def fill_in(name, label, delimiter=",", encoding="utf-8-sig", source="sample.csv"):
    with open(source, encoding="utf-8-sig", newline="") as file:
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
    rng = random.Random(0)
    texts = [toys.planted_text(rng, number % 10 == 0) for number in range(1500)]
    toys.write_jsonl("in.jsonl", [{"id": f"t{n}", "texts": texts[n : n + 5]} for n in range(0, 1500, 5)])
    mil("predict", "in.jsonl", "--model", small_starter, "--output", "scored.jsonl")
    mil("sample", "scored.jsonl", "--size", 200, "--output", "sample.csv")

    def run(*arguments):
        Path("out.json").unlink(missing_ok=True)
        printed = mil("audit", *arguments, "--output", "out.json")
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
    assert saved["precision"] == pytest.approx(report["precision"])
    later = audit("a.csv", fill_in("c.csv", lambda text: int("clown" in text or "fool" in text)))
    assert later["change_since"]["precision"]["low"] > 0.2
    mil("audit", "a.csv", "--model", small_starter, "--output", "audit.html")
    assert serious_faults(page := visit("audit.html")) == []
    assert page.evaluate("Chart.getChart('thresholds').data.datasets[0].data.length") == len(report["curve"])
    assert report["model"] in page.content()


def test_it_warns_of_skipped_rows_and_of_labels_that_the_model_learned_from(mil, audit, small_starter):
    fill_in("a.csv", lambda text: "" if "fool" in text else int("clown" in text))
    assert "not missing at random" in mil("audit", "a.csv", code=2).err
    assert "gives no figures" in mil("adapt", "a.csv", "--model", small_starter, "--output_dir", "a").out
    fill_in("b.csv", lambda text: int("clown" in text))
    card = mil("adapt", "b.csv", "--model", small_starter, "--output_dir", "new").out
    assert "Verdict: gain" in card and "<" not in card
    report = audit("b.csv", "--model", "new", "--baseline", small_starter)
    assert (
        report["change"]["precision"]["low"] > 0.2
        and "learned from 200 of these 200" in report["warnings"][0]
    )


def is_clown(text):
    return int("clown" in text)


def test_it_measures_the_flags_that_were_run(mil, audit):
    toys.new_model(fusion="score_noisy_or", instance_threshold=0.5).save_pretrained("other")
    mil("predict", "in.jsonl", "--model", "other", "--threshold", 0.3, "--output", "other.jsonl")
    mil("sample", "other.jsonl", "--size", 1500, "--output", "all.csv")
    bags = toys.read_jsonl(Path("other.jsonl").read_text(encoding="utf-8"))
    flagged = [message["text"] for bag in bags for message in bag["instances"] if message["flagged"]]
    report = audit(fill_in("a.csv", is_clown, source="all.csv"))
    assert (report["model"], report["threshold"]) == (bags[0]["model"], 0.3)
    assert report["precision"]["estimate"] == pytest.approx(np.mean([*map(is_clown, flagged)]))


def test_draws_of_one_traffic_are_pooled_and_a_row_counts_once(mil, audit):
    mil("sample", "scored.jsonl", "--size", 200, "--seed", 1, "--output", "second.csv")
    both = audit(fill_in("a.csv", is_clown), fill_in("b.csv", is_clown, source="second.csv"))
    assert both["messages"] == pytest.approx(1500, rel=0.2) and both["labelled"] > 250
    header, rows = Path("a.csv").read_bytes().split(b"\n", 1)
    Path("twice.csv").write_bytes(header + b"\n" + rows * 2)
    assert audit("twice.csv")["prevalence"] == audit("a.csv")["prevalence"]


def test_a_sample_that_is_worked_in_order_is_cut_at_its_first_gap(audit):
    places = itertools.count()
    report = audit(
        fill_in(
            "a.csv",
            lambda text: is_clown(text) if next(places) < 80 or "clown" in text or "fool" in text else "",
        )
    )
    assert 80 <= report["labelled"] < 90 and report["prevalence"]["low"] < 0.05 < report["prevalence"]["high"]


def test_conflicts_are_counted_and_a_blank_row_undoes_nothing(audit, caplog):
    fill_in("a.csv", is_clown)
    fill_in("b.csv", lambda text: 1 - is_clown(text))
    fill_in("c.csv", lambda text: 1 if "clown" in text else "")
    assert len(read_decisions(["a.csv", "c.csv"])) == 200 and "disagree" not in caplog.text
    read_decisions(["a.csv", "b.csv"])
    assert "disagree on 200 of their 200" in caplog.text


def test_a_changed_text_is_noticed_and_wild_cells_are_refused(mil, audit, small_starter):
    saved = Path(fill_in("a.csv", is_clown)).read_text(encoding="utf-8-sig")
    Path("b.csv").write_text(saved.replace("clown", "cl?wn"), encoding="utf-8")
    assert audit("b.csv")["recall"] == audit("a.csv")["recall"]
    assert (
        "have changed"
        in mil("audit", "b.csv", "--baseline", small_starter, "--model", small_starter, code=2).err
    )
    [first, *_] = csv.DictReader(saved.splitlines())
    for old, new in ((f",{first['weight']},", ",1e308,"), (first["text"], "a" * 30_000_000)):
        Path("c.csv").write_text(saved.replace(old, new, 1), encoding="utf-8")
        assert "c.csv" in mil("audit", "c.csv", code=2).err


def test_a_label_column_that_is_not_used_is_not_checked(mil, audit, small_starter):
    bags = toys.read_jsonl(Path("in.jsonl").read_text(encoding="utf-8"))
    toys.write_jsonl("odd.jsonl", [bag | {"label": "2.0"} for bag in bags])
    flags = ["--decisions", fill_in("a.csv", is_clown), "--model", small_starter, "--output_dir", "new"]
    assert "200 decisions" in mil("adapt", "odd.jsonl", *flags).err


def test_the_memory_of_a_goal_grows_with_the_rows_alone():
    rng = np.random.default_rng(0)
    scores = rng.random(30_000)
    tracemalloc.start()
    threshold = weighted_threshold(scores, rng.random(30_000) < scores, np.ones(30_000), Goal(precision=0.8))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert threshold == pytest.approx(0.6, abs=0.03) and peak < 20e6
