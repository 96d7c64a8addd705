"""How many reports does `mil adapt` need? Message AUC on held-out threads of three unseen platforms.

`python -m experiments.adaptation` writes `adaptation.json` beside this file, and prints its means.
"""

import random
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from modeling_mil.adaptation.material import Material
from modeling_mil.model.correction import Array

from .bench import GAME, NAMES, SEEDS, Bench
from .reports import Cell, reported_bags

CELLS = [*(Cell(name, count) for name in NAMES for count in (20, 50)), Cell(GAME, 200), Cell(GAME, 1000)]
CELLS += [NOISY := Cell(GAME, 130, noisy=True), Cell(GAME, 200, length=50)]


def from_reports(bench: Bench, cell: Cell, seed: int, at_random: bool = False) -> dict[str, float]:
    train, test = bench.splits[cell.platform]
    bags = reported_bags(train, cell, seed)
    if at_random:
        labels = random.Random(seed).sample([bag["label"] for bag in bags], len(bags))
        bags = [{**bag, "label": label} for bag, label in zip(bags, labels, strict=True)]
    learned, is_abuse = bench.learned(Material.of(bags, {})), test.label.to_numpy() == 1
    before, after = bench.logits(test.text), bench.logits(test.text, learned)
    copies = np.broadcast_to(test.get("copies", 1), len(test))

    def kept(old: Array, new: Array) -> float:
        return float((new[old >= bench.cut] >= bench.cut).mean())

    return {
        "starter": roc_auc_score(is_abuse, before, sample_weight=copies),
        "after": roc_auc_score(is_abuse, after, sample_weight=copies),
        "kept": kept(before[is_abuse], after[is_abuse]),
        **{
            f"kept, {name}": kept(bench.logits(own), bench.logits(own, learned))
            for name, own in bench.kept.items()
        },
        "false flags before": np.average(before[~is_abuse] >= bench.cut, weights=copies[~is_abuse]),
        "false flags after": np.average(after[~is_abuse] >= bench.cut, weights=copies[~is_abuse]),
    }


def main() -> None:
    bench = Bench(Path(__file__).with_suffix(".json"))
    for cell in CELLS:
        bench.record(f"{cell.platform}, {cell}", [from_reports(bench, cell, seed) for seed in SEEDS])
    bench.record(f"{GAME}, 130 at random", [from_reports(bench, NOISY, seed, True) for seed in SEEDS])


if __name__ == "__main__":
    main()
