"""Do `mil audit` and `mil adapt` tell the truth, and does labelling pay?

`python -m experiments.loop` writes `loop.json` beside this file. With `--validation` it measures on a
third of the training threads, which is where settings are chosen, and writes into `runs/`.
"""

import argparse
import random
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from modeling_mil.adaptation.dataset import Dataset
from modeling_mil.adaptation.verdict import DONT_DEPLOY
from modeling_mil.audit.estimates import Labels
from modeling_mil.evaluation.comparison import GAIN

from ..starter.sources import SOURCES
from ..starter.written_rows import written_rows
from .bench import GAME, NAMES, SEEDS, Bench, Results
from .reports import Cell, reported_bags
from .reviewers import LABELLERS, on_new_traffic, sampled, taught, thinned
from .spam import spam_lines

AUDITS = 200
AUDIT_LABELS = 300
CARDS = 10


def audits(bench: Bench, platform: str, seed: int) -> dict[str, float]:
    """Draw many audits of one platform, and count how often their intervals hold the truth."""
    rows = thinned(pd.concat(bench.splits[platform]), seed)
    logits = bench.logits(rows.text)
    is_abuse = rows.label.to_numpy() == 1
    flags = logits >= bench.cut
    truth = {
        "prevalence": is_abuse.mean(),
        "precision": is_abuse[flags].mean(),
        "recall": flags[is_abuse].mean(),
    }
    rng = np.random.default_rng(seed)
    runs = []
    for audit in range(AUDITS):
        places, weights = sampled(logits, bench.cut, AUDIT_LABELS, AUDITS * seed + audit)
        figures = Labels(is_abuse[places], weights).figures(flags[places])
        uniform = rng.choice(len(rows), AUDIT_LABELS, replace=False)
        uniform = is_abuse[uniform[flags[uniform]]]
        runs.append(
            {
                f"{name} held": interval["low"] <= truth[name] <= interval["high"]
                for name, interval in figures.items()
            }
            | {"error": ((figures["precision"]["estimate"] or 0) - truth["precision"]) ** 2}
            | {"uniform error": (uniform.mean() - truth["precision"]) ** 2 if len(uniform) else np.nan}
        )
    means = pd.DataFrame(runs).mean().to_dict()
    return truth | means | {name: means[name] ** 0.5 for name in ("error", "uniform error")}


def run(bench: Bench, platform: str, grave: dict[str, list[str]], seed: int, **how: Any) -> dict[str, float]:
    """Teach one model, and measure it and its report card."""
    dataset, learned = taught(bench, platform, seed, **how)
    figures = on_new_traffic(bench, platform, learned)
    for name, texts in grave.items():
        was_flagged = bench.logits(texts) >= bench.cut
        figures[f"kept, {name}"] = float(np.mean(bench.logits(texts, learned)[was_flagged] >= bench.cut))
    card = learned and bench.card(dataset, learned)
    figures["no model"] = int(not card)
    for verdict in (GAIN, DONT_DEPLOY):
        figures[f"card says {verdict}"] = int(bool(card and card["verdict"] == verdict))
    if card and card["sample"] and card["sample"]["gain"]["estimate"] is not None:
        gain = figures["precision after"] - figures["precision before"]
        interval = card["sample"]["gain"]
        figures["card held"] = int(interval["low"] - 1e-9 <= gain <= interval["high"] + 1e-9)
    return figures


def with_spam(bench: Bench, seed: int) -> dict[str, float]:
    """Beside 200 reports of abuse, 100 clear threads gain a line of spam and are reported for it."""
    train, test = bench.splits[GAME]
    bags: list[Any] = [bag | {"reasons": ["abuse"]} for bag in reported_bags(train, Cell(GAME, 200), seed)]
    without = bench.learned(Dataset.of(bags, {}))
    for bag, line in zip(bags[-100:], random.Random(seed).sample(spam_lines("train"), 100), strict=True):
        bag |= {"texts": [*bag["texts"], line], "label": 1, "reasons": ["spam"]}
    learned = bench.learned(Dataset.of(bags, {}))
    spam = spam_lines("test")
    column = 1 + list(learned.head.settings.category_thresholds).index("spam")
    logits = bench.embedded([*spam, *test.text]).logits(learned.head)[:, column]
    return {
        "spam AUC": roc_auc_score(np.arange(len(logits)) < len(spam), logits),
        "abuse AUC without": roc_auc_score(test.label, bench.logits(test.text, without)),
        "abuse AUC with": roc_auc_score(test.label, bench.logits(test.text, learned)),
    }


def grave_lines(split: str) -> dict[str, list[str]]:
    """Give real threats of that split, and model-written grave lines, none of which a fit sees."""
    public = pd.concat(SOURCES[name].read() for name in ("EDOS", "Jigsaw"))
    threats = public[(public.split == split) & (public.threat >= 0.5)]
    return {
        "threats": list(threats.text),
        "written": list(written_rows(1, seed=9).query("severe >= 0.5").text),
    }


def main(validation: bool) -> None:
    bench = Bench(validation=validation)
    path = Path("runs/loop.json") if validation else Path(__file__).with_name("loop.json")
    results = Results(path, bench.scorer.fingerprint)
    grave = grave_lines("validation" if validation else "test")
    bench.read([*grave["threats"], *grave["written"], *spam_lines("train"), *spam_lines("test")])
    for labeller in ("true", "all dismissed"):
        for platform in NAMES:
            for name, by_chance in (("sample", True), ("top of the queue", False)):
                runs = (
                    run(bench, platform, grave, seed, by_chance=by_chance, labeller=labeller)
                    for seed in SEEDS
                )
                results.record(f"{platform}, {name}, {labeller}", runs)
    for platform in NAMES:
        for labeller in LABELLERS if platform == GAME else ("true", "shuffled"):
            runs = (run(bench, platform, grave, seed, labeller=labeller, rounds=1) for seed in range(CARDS))
            results.record(f"{platform}, one sample, {labeller}", runs)
    results.record(f"{GAME}, spam", (with_spam(bench, seed) for seed in SEEDS))
    for platform in NAMES:
        results.record(f"{platform}, audits", (audits(bench, platform, seed) for seed in SEEDS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    main(parser.parse_args().validation)
