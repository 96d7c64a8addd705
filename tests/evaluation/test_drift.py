import json
import random

import pytest

from datasets_scripts.olid_tweets import read_olid
from datasets_scripts.toxichat import read_threads
from modeling_mil.evaluation.drift import word_drift
from tests import toys

WORDS = [f"w{rank}" for rank in range(1, 300)]


def bags(seed, swapped=0):
    """Zipf's law, with the first `swapped` words in reverse order."""
    words = WORDS[:swapped][::-1] + WORDS[swapped:]
    rng = random.Random(seed)
    return [[" ".join(rng.choices(words, [1 / rank for rank in range(1, 300)], k=30))] for _ in range(200)]


def test_the_command_names_the_words_that_moved(mil):
    files = [toys.write_jsonl(f"{n}.jsonl", [{"texts": bag} for bag in bags(n, 200 * n)]) for n in (0, 1)]
    report = json.loads(mil("drift", *files).out)
    assert report["drifted"] and report["effect_size"] > 0.5
    assert [next(iter(report[f"commoner_in_{side}"])) for side in ("first", "second")] == ["w1", "w200"]


@pytest.mark.parametrize("seed", range(5))
def test_two_samples_of_one_source_are_quiet(seed):
    assert not word_drift(bags(seed), bags(seed + 10))["drifted"]


def test_olids_halves_are_quiet_and_toxichat_is_not(real_data):
    tweets = [[tweet.text] for tweet in read_olid(None, 0)["train"]]
    for seed in range(3):
        random.Random(seed).shuffle(tweets)
        assert not word_drift(tweets[::2], tweets[1::2])["drifted"]
    assert word_drift(tweets, [thread["texts"] for thread in read_threads("train", None)])["drifted"]
