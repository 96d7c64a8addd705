"""How many reports does `mil adapt` need? Message AUC on held-out threads of three unseen platforms.

`python -m experiments.adaptation` writes `adaptation.json` beside this file, and prints its tables.
"""

import json
import random
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from modeling_mil.adaptation.sample import Sample
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import modeling_mil
from datasets_scripts.olid_tweets import read_olid
from modeling_mil.adaptation.adapting import learn
from modeling_mil.adaptation.features import Readings
from modeling_mil.data.decisions import Located
from modeling_mil.evaluation.against_starter import compare_rankings, must_flag_lines
from modeling_mil.model.correction import Array, Correction
from modeling_mil.model.linear import LinearBackend
from modeling_mil.records import Bag

from .platforms import PLATFORMS
from .reports import Cell, reported_bags, split

RESULT = Path(__file__).with_suffix(".json")
SEEDS, DECISIONS = (0, 1, 2), 200
GAME = "game chat"
NAMES = (GAME, "Reddit", "GitHub")
CELLS = [*(Cell(name, count) for name in NAMES for count in (20, 50)), Cell(GAME, 200), Cell(GAME, 1000)]
CELLS += [Cell(GAME, 130, noisy=True), Cell(GAME, 200, length=50)]


class Bench:
    """The frozen starter reads each text once, and every fit takes its readings from there."""

    def __init__(self) -> None:
        scorer = modeling_mil.load()
        assert isinstance(scorer.backend, LinearBackend)
        self.cut = float(logit(scorer.settings.instance_threshold))
        self.splits = {name: split(PLATFORMS[name]()) for name in NAMES}
        self.kept = {
            "OLID": [tweet.text for tweet in read_olid(None, seed=0)["test"] if tweet.label],
            "must-flag": must_flag_lines(),
        }
        texts = [text for both in self.splits.values() for rows in both for text in rows.text]
        self.places = {
            text: place
            for place, text in enumerate(dict.fromkeys([*texts, *self.kept["OLID"], *self.kept["must-flag"]]))
        }
        self.all = Readings.of(scorer.backend, list(self.places))
        self.windows = np.split(self.all.tokens, self.all.lengths.cumsum()[:-1])

    def readings(self, texts: Any) -> Readings:
        rows = [self.places[text] for text in texts]
        tokens = np.concatenate([self.windows[row] for row in rows])
        return Readings(self.all.logits[rows], self.all.vectors[rows], tokens, self.all.lengths[rows])

    def learned(self, bags: list[Bag], located: Located) -> list[Correction]:
        sample = Sample.of(bags, located)
        return [
            step
            for own in learn(sample, self.readings(sample.texts), self.cut).values()
            for step in own.corrections
        ]

    def figures(self, platform: str, logits_of: Any) -> dict[str, float]:
        """`logits_of` gives the new model's logits for some texts, on the starter's scale of flags."""
        test = self.splits[platform][1]
        before, after, labels = (
            self.readings(test.text).logits,
            logits_of(list(test.text)),
            test.label.to_numpy() == 1,
        )
        copies = test.get("copies")

        def kept(old: Array, new: Array) -> float:
            return float((new[old >= self.cut] >= self.cut).mean())

        return {
            "starter": roc_auc_score(labels, before, sample_weight=copies),
            "after": roc_auc_score(labels, after, sample_weight=copies),
            "starter, each text once": roc_auc_score(labels, before),
            "after, each text once": roc_auc_score(labels, after),
            "kept": kept(before[labels], after[labels]),
            **{
                f"kept, {name}": kept(self.readings(own).logits, logits_of(own))
                for name, own in self.kept.items()
            },
            "false flags before": np.average(
                before[~labels] >= self.cut, weights=None if copies is None else copies[~labels]
            ),
            "false flags after": np.average(
                after[~labels] >= self.cut, weights=None if copies is None else copies[~labels]
            ),
            "moved": float(np.abs(expit(after) - expit(before)).mean()),
        }

    def from_reports(self, cell: Cell, seed: int, at_random: bool = False) -> dict[str, float]:
        bags = reported_bags(self.splits[cell.platform][0], cell, seed)
        if at_random:
            for bag, label in zip(
                bags, random.Random(seed).sample([bag["label"] for bag in bags], len(bags)), strict=True
            ):
                bag["label"] = label
        lessons = self.learned(bags, {})
        return self.figures(cell.platform, lambda texts: self.readings(texts).corrected(*lessons))

    def from_decisions(self, platform: str) -> dict[str, Any]:
        """The set's own labels stand in for a moderator, who takes the highest messages first."""
        train, test = self.splits[platform]
        threads = [
            own for _, own in train.groupby(train.thread if platform != GAME else np.arange(len(train)) // 10)
        ]
        bags: list[Bag] = [{"id": str(number), "texts": list(own.text)} for number, own in enumerate(threads)]
        scored = [
            (self.all.logits[self.places[text]], n, place)
            for n, bag in enumerate(bags)
            for place, text in enumerate(bag["texts"])
        ]
        located: Located = {}
        for _, number, place in sorted(scored, reverse=True)[:DECISIONS]:
            located.setdefault(number, {})[place] = int(threads[number].label.iloc[place])
        lessons, readings = self.learned(bags, located), self.readings(test.text)
        interval = compare_rankings(test.label.to_numpy(), readings.logits, readings.corrected(*lessons))[
            "interval"
        ]
        confirmed = sum(sum(own.values()) for own in located.values())
        return {"confirmed": confirmed, "interval": interval} | self.figures(
            platform, lambda texts: self.readings(texts).corrected(*lessons)
        )

    def from_training(self, cell: Cell, seed: int) -> dict[str, float]:
        """`mil train` from the starter, for one epoch."""
        from modeling_mil.cli.train_flags import train

        with tempfile.TemporaryDirectory() as folder:
            lines = map(json.dumps, reported_bags(self.splits[cell.platform][0], cell, seed))
            (file := Path(folder, "bags.jsonl")).write_text("\n".join(lines), encoding="utf-8")
            train(
                {
                    "model_name_or_path": "starter",
                    "train_file": str(file),
                    "output_dir": f"{folder}/model",
                    "num_train_epochs": 1,
                    "seed": seed,
                }
            )
            scorer = modeling_mil.load(f"{folder}/model")
            shift = self.cut - logit(scorer.settings.instance_threshold)
            return self.figures(
                cell.platform,
                lambda texts: shift + logit([own["score"] for own in scorer.score(list(texts))]),
            )


def main() -> None:
    bench, results = Bench(), dict[str, Any]()

    def record(name: str, runs: list[dict[str, Any]]) -> None:
        results[name] = runs
        RESULT.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
        means = pd.DataFrame(runs).mean(numeric_only=True).round(3)
        print(name, means.to_dict(), runs[0].get("interval", ""), flush=True)

    for cell in CELLS:
        record(f"adapt, {cell.platform}, {cell}", [bench.from_reports(cell, seed) for seed in SEEDS])
    record(
        "adapt, game chat, 130 at random",
        [bench.from_reports(Cell(GAME, 130, noisy=True), seed, True) for seed in SEEDS],
    )
    for name in NAMES:
        record(f"adapt, {name}, {DECISIONS} decisions", [bench.from_decisions(name)])
    for cell in (Cell(GAME, 130, noisy=True), Cell(GAME, 200), Cell(GAME, 1000)):
        record(f"train, {cell.platform}, {cell}", [bench.from_training(cell, SEEDS[0])])


if __name__ == "__main__":
    main()
