"""Do `mil audit` and `mil adapt` tell the truth, and does labelling pay? On platforms thinned to 3% abuse.

`python -m experiments.loop` writes `loop.json` beside this file. The sets' own labels stand in for reviewers.
"""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from modeling_mil.adaptation.forecast import forecast
from modeling_mil.adaptation.learning import Learned
from modeling_mil.adaptation.material import Material
from modeling_mil.audit.drawing import draw
from modeling_mil.audit.estimates import Labels
from modeling_mil.model.correction import Array
from modeling_mil.records import Bag

from .bench import GAME, NAMES, SEEDS, Bench
from .reports import Cell, reported_bags
from .spam import spam_lines
from .starter.sources import SOURCES
from .starter.written_rows import written_rows

ABUSE, AUDITS, AUDIT_LABELS, ROUNDS, ROUND_LABELS, CARDS = 0.03, 200, 300, 3, 200, 10
Labeller = Callable[[Array], Array]


def thinned(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each line as often as it was written, less the abuse that is over 3%."""
    rows = rows.iloc[np.arange(len(rows)).repeat(rows.get("copies", 1))].sample(frac=1, random_state=seed)
    most = (rows.label == 0).sum() * ABUSE / (1 - ABUSE)
    return rows[(rows.label == 0) | (rows.label.cumsum() <= most)].reset_index(drop=True)


def sampler(logits: Array, cut: float) -> Callable[[int, int], tuple[Array, Array]]:
    """From a size and a seed, the places and weights of `mil sample`."""
    scores, policy = expit(logits).tolist(), {"threshold": float(expit(cut))}
    messages = [{"score": score, "flagged": score >= policy["threshold"]} for score in scores]
    bags: Any = [{"instances": messages, "model_policy": policy}]

    def drawn(size: int, seed: int) -> tuple[Array, Array]:
        found = draw(bags, size, seed, lambda bag, _: bag)
        return np.array([own.order[1] for own in found]), np.array([own.weight for own in found])

    return drawn


def audits(bench: Bench, platform: str, seed: int) -> dict[str, float]:
    rows = thinned(pd.concat(bench.splits[platform]), seed)
    logits, is_abuse, chance = (
        bench.logits(rows.text),
        rows.label.to_numpy() == 1,
        np.random.default_rng(seed),
    )
    flags, drawn, runs = logits >= bench.cut, sampler(logits, bench.cut), []
    truth = {
        "prevalence": is_abuse.mean(),
        "precision": is_abuse[flags].mean(),
        "recall": flags[is_abuse].mean(),
    }
    for audit in range(AUDITS):
        places, weights = drawn(AUDIT_LABELS, AUDITS * seed + audit)
        figures = Labels(is_abuse[places], weights).figures(flags[places])
        uniform = chance.choice(len(rows), AUDIT_LABELS, replace=False)
        uniform = is_abuse[uniform[flags[uniform]]]
        runs.append(
            {f"{name} held": own["low"] <= truth[name] <= own["high"] for name, own in figures.items()}
            | {"error": ((figures["precision"]["estimate"] or 0) - truth["precision"]) ** 2}
            | {"uniform error": (uniform.mean() - truth["precision"]) ** 2 if len(uniform) else np.nan}
        )
    means = pd.DataFrame(runs).mean().to_dict()
    return truth | means | {name: means[name] ** 0.5 for name in ("error", "uniform error")}


def taught(
    bench: Bench, platform: str, seed: int, by_chance: bool, labeller: Labeller, rounds: int = ROUNDS
) -> Learned:
    """Each round asks about new traffic by the latest model, and then adapts the starter on all labels."""
    traffic, decisions, learned = thinned(bench.splits[platform][0], seed), [], None
    context: list[Bag] = []  # a queue also holds the messages around its flags
    for week in range(rounds):
        rows = traffic[week::rounds]
        logits, size = bench.logits(rows.text, learned), ROUND_LABELS * ROUNDS // rounds
        places, weights = (
            sampler(logits, bench.cut)(size, seed) if by_chance else (np.argsort(-logits)[:size], None)
        )
        for number, (text, label) in enumerate(
            zip(rows.text.iloc[places], labeller(rows.label.to_numpy()[places]), strict=True)
        ):
            entry: Any = {"bag_id": f"{week}-{number}", "instance_key": "", "text": text, "label": int(label)}
            decisions.append([entry if weights is None else entry | {"weight": weights[number]}])
        for place in () if by_chance else places:
            context.append(
                {"id": f"{week} near {place}", "texts": list(rows.text[max(place - 2, 0) : place + 3])}
            )
        learned = bench.learned(Material.of(context, {}, decisions))
    assert learned
    return learned


def on_new_traffic(
    bench: Bench, platform: str, learned: Learned, grave: dict[str, list[str]]
) -> dict[str, Any]:
    rows = bench.splits[platform][1]
    is_abuse, copies = rows.label.to_numpy() == 1, np.broadcast_to(rows.get("copies", 1), len(rows))
    weights = copies * np.where(
        is_abuse, ABUSE / copies[is_abuse].sum(), (1 - ABUSE) / copies[~is_abuse].sum()
    )
    both = {"before": bench.logits(rows.text), "after": bench.logits(rows.text, learned)}
    figures: dict[str, Any] = {}
    for side, logits in both.items():
        abuse, clear = (np.sort(logits[own].repeat(copies[own]))[::-1] for own in (is_abuse, ~is_abuse))
        found = max((both["before"][is_abuse] >= bench.cut) @ copies[is_abuse], 1)
        figures |= {
            f"AUC {side}": roc_auc_score(is_abuse, logits, sample_weight=copies),
            f"false flags at the starter's recall {side}": np.mean(clear >= abuse[found - 1]),
            f"recall at 1% {side}": np.mean(abuse > clear[len(clear) // 100]),
            f"recall {side}": np.mean(abuse >= bench.cut),
            f"precision {side}": np.average(is_abuse, weights=weights * (logits >= bench.cut) + 1e-15),
        }
    for name, texts in grave.items():
        figures[f"kept, {name}"] = np.mean(
            bench.logits(texts, learned)[bench.logits(texts) >= bench.cut] >= bench.cut
        )
    if learned.samples:
        card = forecast(learned.samples)
        gain = figures["precision after"] - figures["precision before"]
        figures["card held"] = int(card["gain"]["low"] - 1e-9 <= gain <= card["gain"]["high"] + 1e-9)
        figures |= {
            "card says gain": int(card["verdict"] == "gain"),
            "gain": gain,
            "card's gain": card["gain"]["estimate"],
        }
    return figures


def with_spam(bench: Bench, seed: int) -> dict[str, float]:
    """Beside 200 reports of abuse, 100 clear threads gain a line of spam and are reported for it."""
    (train, test), chance = bench.splits[GAME], random.Random(seed)
    bags = [bag | {"reasons": ["abuse"]} for bag in reported_bags(train, Cell(GAME, 200), seed)]
    without = bench.learned(Material.of(bags, {}))  # type: ignore[arg-type]
    for bag, line in zip(bags[-100:], chance.sample(spam_lines("train"), 100), strict=True):
        bag |= {"texts": [*bag["texts"], line], "label": 1, "reasons": ["spam"]}  # type: ignore[misc]
    learned, spam = bench.learned(Material.of(bags, {})), spam_lines("test")  # type: ignore[arg-type]
    score, own = learned.reasons["spam"].score, bench.readings([*spam, *test.text])
    assert score
    logits = (
        own.vectors @ score.weight[0]
        + score.words.of_windows(own.terms)[:, 0]
        + learned.reasons["spam"].is_offence * own.uncorrected
    )
    return {
        "spam AUC": roc_auc_score(np.arange(len(logits)) < len(spam), logits),
        **{
            f"abuse AUC {name}": roc_auc_score(
                test.label, bench.logits(test.text, model), sample_weight=test.copies
            )
            for name, model in (("without", without), ("with", learned))
        },
    }


def grave_lines() -> dict[str, list[str]]:
    public = pd.concat(SOURCES[name].read() for name in ("EDOS", "Jigsaw")).query(
        "split == 'test' and threat >= 0.5"
    )
    written = written_rows(1, seed=9).query("severe >= 0.5")
    return {"threats": list(public.text), "written": list(written.text)}


def main() -> None:
    grave = grave_lines()
    bench = Bench(
        Path(__file__).with_suffix(".json"),
        [*grave["threats"], *grave["written"], *spam_lines("train"), *spam_lines("test")],
    )
    reviewers: dict[str, tuple[bool, Labeller]] = {
        "sample": (True, np.copy),
        "top of the queue": (False, np.copy),
        "sample, all dismissed": (True, np.zeros_like),
        "top of the queue, all dismissed": (False, np.zeros_like),
    }
    for platform in NAMES:
        for name, how in reviewers.items():
            runs = (taught(bench, platform, seed, *how) for seed in SEEDS)
            bench.record(f"{platform}, {name}", [on_new_traffic(bench, platform, own, grave) for own in runs])
        for name, labeller in (
            ("one sample", np.copy),
            ("one sample, shuffled", np.random.default_rng(0).permutation),
        ):
            runs = (taught(bench, platform, seed, True, labeller, rounds=1) for seed in range(CARDS))
            bench.record(f"{platform}, {name}", [on_new_traffic(bench, platform, own, grave) for own in runs])
    bench.record(f"{GAME}, spam", [with_spam(bench, seed) for seed in SEEDS])
    for platform in NAMES:
        bench.record(f"{platform}, audits", [audits(bench, platform, seed) for seed in SEEDS])


if __name__ == "__main__":
    main()
