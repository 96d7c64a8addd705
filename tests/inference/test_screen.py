import csv
import random
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import modeling_mil
from modeling_mil.inference import cache
from modeling_mil.inference.recall_monitor import RecallMonitor
from modeling_mil.inference.scorer import Scorer
from modeling_mil.inference.screen import Screen, fit_ridge
from modeling_mil.model.linear import LinearBackend
from tests import toys


def traffic(count, offensive=0.05, insult="clown", seed=0):
    rng = random.Random(seed)
    texts = []
    for _ in range(count):
        words = rng.choices(toys.WORDS, k=6)
        words[rng.randrange(6)] = insult if rng.random() < offensive else "hi"
        texts.append(" ".join(words))
    return [{"texts": texts[start : start + 10]} for start in range(0, count, 10)]


def messages(text):
    return [message for bag in toys.read_jsonl(text) for message in bag["instances"]]


@pytest.fixture
def predict(mil, small_starter, monkeypatch):
    """With small batches and a small sample, so that a small file has many of the one after the other."""
    monkeypatch.setattr("modeling_mil.inference.file_scoring.MOST_TEXTS", 50)
    monkeypatch.setattr("modeling_mil.inference.file_scoring.LARGEST_SAMPLE", 1000)
    return lambda *flags, **settings: mil("predict", "in.jsonl", "--model", small_starter, *flags, **settings)


@pytest.fixture
def changed_traffic(monkeypatch):
    """The second half has much abuse, in a word that the screen takes for harmless."""
    toys.write_jsonl("in.jsonl", traffic(3000) + traffic(4000, 0.4, "fool", seed=1))
    features = Screen._features
    monkeypatch.setattr(
        Screen,
        "_features",
        lambda message, texts: features(message, [text.replace("fool", "hi") for text in texts]),
    )
    first_half = [{"id": "0", "texts": [text]} for bag in traffic(1500) for text in bag["texts"]]
    monkeypatch.setattr("modeling_mil.inference.file_scoring._drawn", lambda _: first_half)


def test_it_keeps_the_flags_and_spares_the_encoder(predict):
    toys.write_jsonl("in.jsonl", traffic(6000))
    full = messages(predict().out)
    run = predict("--screen")
    pairs = list(zip(full, messages(run.out), strict=True))
    screened = [screened_one for _, screened_one in pairs if screened_one["screened"]]
    threshold = min(message["score"] for message in full if message["flagged"])
    assert len(screened) > 4000
    assert all(message["score"] < threshold and not message["flagged"] for message in screened)
    assert [
        screened_one["score"] for _, screened_one in pairs if not screened_one["screened"]
    ] == pytest.approx(
        [exact["score"] for exact, screened_one in pairs if not screened_one["screened"]], abs=1e-4
    )
    assert np.mean([screened_one["flagged"] for exact, screened_one in pairs if exact["flagged"]]) >= 0.96
    assert f"cleared {len(screened):,} of 6,000" in run.err
    assert "Loosening" not in run.err


def test_a_change_of_traffic_is_noticed_and_the_recall_is_told_truly(predict, changed_traffic):
    full = messages(predict().out)
    run = predict("--screen")
    kept = [
        screened_one["flagged"]
        for exact, screened_one in zip(full, messages(run.out), strict=True)
        if exact["flagged"]
    ]
    assert "the traffic may have changed" in run.err
    assert np.mean(kept[-300:]) > 0.95
    low, high = map(float, re.findall(r"interval: ([\d.]+)% to ([\d.]+)%", run.err)[0])
    assert low < 100 * np.mean(kept) < high < 98


def test_a_resumed_run_gives_the_same_result(predict, changed_traffic, monkeypatch):
    whole = predict("--screen", "--output", "whole.jsonl")
    scored = []
    original = Scorer.predict

    def stopping(scorer, bags, *arguments, **settings):
        scored.append(len(bags))
        if len(scored) == 10:
            raise KeyboardInterrupt
        return original(scorer, bags, *arguments, **settings)

    monkeypatch.setattr(Scorer, "predict", stopping)
    predict("--screen", "--output", "out.jsonl", code=130)
    journal = Path(".out.jsonl.partial")
    journal.write_bytes(journal.read_bytes()[:-20_000])  # killed within a batch
    resumed = predict("--screen", "--output", "out.jsonl")
    assert sum(scored[10:]) == 300
    before, after = (
        messages(Path(name).read_text(encoding="utf-8")) for name in ("whole.jsonl", "out.jsonl")
    )
    assert [(message["screened"], message["flagged"]) for message in after] == [
        (message["screened"], message["flagged"]) for message in before
    ]
    assert [message["score"] for message in after] == pytest.approx(
        [message["score"] for message in before], abs=1e-5
    )
    assert re.findall("The screen cleared.*", resumed.err)[0] in whole.err


def test_the_sample_sets_the_threshold_of_a_share_and_every_format_says_screened(predict):
    toys.write_jsonl("in.jsonl", traffic(4000))
    flags = ["--screen", "--flag_share", 0.03, "--highlights"]
    found = messages(predict(*flags).out)
    assert np.mean([entry["flagged"] for entry in found]) == pytest.approx(0.03, abs=0.012)
    for name in ("out.csv", "out.parquet"):
        predict(*flags, "--output", name)
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        in_csv = [row["screened"] == "true" for row in csv.DictReader(file)]
    in_parquet = [
        message["screened"]
        for bag in pq.read_table("out.parquet").to_pylist()
        for message in bag["instances"]
    ]
    assert in_csv == in_parquet == [entry["screened"] for entry in found]


def test_where_there_is_no_screen_the_run_says_why(predict, mil, monkeypatch):
    toys.write_jsonl("in.jsonl", traffic(100))
    monkeypatch.setattr("modeling_mil.inference.file_scoring.LARGE_FILE", 100)
    small = predict("--screen")
    plain = predict()
    assert "too small" in small.err
    assert "--screen scores it faster" in plain.err
    assert small.out == plain.out
    assert "--screen_recall" in predict("--screen", "--screen_recall", 98, code=2).err
    toys.new_model(fusion="embedding_gru").save_pretrained("gru")
    toys.write_jsonl("in.jsonl", traffic(3000))
    assert "scored in full" in mil("predict", "in.jsonl", "--model", "gru", "--screen").err


def test_a_screen_loses_its_share_of_the_flags_and_nothing_grave():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 3))
    margins = features[:, 0] - 2 + rng.normal(size=4000)
    flags = margins > 0
    grave = np.zeros(4000, bool)
    ridge, guesses = fit_ridge(features, margins, flags, grave, 0.1)
    assert np.mean(guesses[flags] < ridge.cut) == pytest.approx(0.1, abs=0.01)
    grave[np.where(flags, guesses, 9).argmin()] = True
    assert fit_ridge(features, margins, flags, grave, 0.1)[0].cut == guesses[grave].item()


def test_the_measured_recall_by_hand():
    monitor = RecallMonitor(0.95)
    monitor.see(np.r_[np.zeros(4998), -1, -1], 5000)
    assert monitor.cut == 0
    # Two audited misses stand for 100, of which those two were found.
    assert monitor.measured() == pytest.approx(
        (5000 / 5098, 5000 / (5000 + 49 * 7.2247), 5000 / (5000 + 49 * 0.2422)), abs=1e-4
    )


def test_a_repeated_text_is_scored_once_in_bounded_memory(small_starter, monkeypatch):
    monkeypatch.setattr(cache, "MOST_TEXTS", 2)
    scorer = modeling_mil.load(small_starter)
    expected = scorer.score(["hi", "you clown"])
    asked = []
    original = LinearBackend.score_texts
    monkeypatch.setattr(
        LinearBackend,
        "score_texts",
        lambda message, texts, h: asked.extend(texts) or original(message, texts, h),
    )
    cached = scorer.through(cache.Cache(scorer))
    for texts in (["hi", "you clown"], ["hi", "team"], ["hi", "you clown"]):
        found = cached.score(texts)
    assert asked == ["hi", "you clown", "team", "you clown"]
    assert [entry["score"] for entry in found] == pytest.approx(
        [entry["score"] for entry in expected], abs=1e-5
    )
