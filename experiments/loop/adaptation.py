"""How many reports does `mil adapt` need? Message AUC on held-out threads of three unseen platforms.

`python -m experiments.loop.adaptation` writes `adaptation.json` beside this file, and prints its means.
"""

import random
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from datasets_scripts.olid_tweets import read_olid
from modeling_mil.adaptation.dataset import Dataset
from modeling_mil.evaluation.checks import must_flag_lines
from modeling_mil.records import Bag

from .bench import GAME, NAMES, SEEDS, Bench, Results
from .reports import Cell, reported_bags, reported_players

NOISY = Cell(GAME, 130, noisy=True)
CELLS = [*(Cell(name, count) for name in NAMES for count in (20, 50)), Cell(GAME, 200), Cell(GAME, 1000)]
CELLS += [NOISY, Cell(GAME, 200, length=50)]


def from_reports(
    bench: Bench, platform: str, bags: list[Bag], abuse: dict[str, list[str]]
) -> dict[str, float]:
    """`abuse` has lists of other abuse, whose flags should stay."""
    test = bench.splits[platform][1]
    is_abuse = test.label.to_numpy() == 1
    learned = bench.learned(Dataset.of(bags, {}))
    before = bench.logits(test.text)
    after = bench.logits(test.text, learned)

    def kept(texts: list[str]) -> float:
        return float(np.mean(bench.logits(texts, learned)[bench.logits(texts) >= bench.cut] >= bench.cut))

    return {
        "reports": sum(bool(bag["label"]) for bag in bags),
        "starter": roc_auc_score(is_abuse, before),
        "after": roc_auc_score(is_abuse, after),
        "kept": kept(list(test.text[is_abuse])),
        **{f"kept, {name}": kept(texts) for name, texts in abuse.items()},
        "false flags before": np.mean(before[~is_abuse] >= bench.cut),
        "false flags after": np.mean(after[~is_abuse] >= bench.cut),
    }


def shuffled(bags: list[Bag], seed: int) -> list[Bag]:
    """Deal the same reports out to bags at random."""
    labels = random.Random(seed).sample([bag["label"] for bag in bags], len(bags))
    return [{**bag, "label": label} for bag, label in zip(bags, labels, strict=True)]


def main() -> None:
    bench = Bench()
    results = Results(Path(__file__).with_suffix(".json"), bench.scorer.fingerprint)
    tweets = [tweet.text for tweet in read_olid(None, seed=0)["test"] if tweet.label]
    abuse = {"OLID": tweets, "must-flag": must_flag_lines()}
    bench.read([*tweets, *must_flag_lines()])
    chat = bench.splits[GAME][0]
    results.record(f"{GAME}, its real reports", [from_reports(bench, GAME, reported_players(chat), abuse)])
    for cell in CELLS:
        draws = (reported_bags(bench.splits[cell.platform][0], cell, seed) for seed in SEEDS)
        results.record(
            f"{cell.platform}, {cell}", (from_reports(bench, cell.platform, bags, abuse) for bags in draws)
        )
    draws = (shuffled(reported_bags(chat, NOISY, seed), seed) for seed in SEEDS)
    results.record(f"{GAME}, 130 at random", (from_reports(bench, GAME, bags, abuse) for bags in draws))


if __name__ == "__main__":
    main()
