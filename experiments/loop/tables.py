"""The tables of experiments that are no grid, from their own result files: mostly the starter's."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..papers.tables import markdown

HERE = Path(__file__).parent


def _read(name: str) -> Any:
    return json.loads((HERE / name).read_bytes())


def _means(name: str) -> dict[tuple[str, ...], "pd.Series[float]"]:
    cells = _read(name)["cells"]
    return {tuple(cell.split(", ", 1)): pd.DataFrame(runs).mean() for cell, runs in cells.items()}


def _change(means: "pd.Series[float]", name: str, style: str) -> str:
    return f"{means[f'{name} before']:{style}} to {means[f'{name} after']:{style}}"


def reports_table() -> str:
    """Tabulate what reports gain."""
    rows = [
        [
            *cell,
            f"{means['starter']:.3f} to {means['after']:.3f}",
            " / ".join(f"{means[name]:.0%}" for name in ("kept", "kept, OLID", "kept, must-flag")),
            _change(means, "false flags", ".1%"),
        ]
        for cell, means in sorted(_means("adaptation.json").items(), key=lambda pair: pair[0][0].lower())
    ]
    header = [
        "platform",
        "reports",
        "AUC",
        "true flags kept: here / OLID / must-flag",
        "clear messages flagged",
    ]
    return markdown(header, rows)


def decisions_table() -> str:
    """Tabulate what reviewers' decisions gain."""
    rows = [
        [
            *cell,
            _change(means, "false flags at half", ".2%"),
            f"{means['false flags at half after'] / means['false flags at half before']:.2f}",
            *(_change(means, name, ".2f") for name in ("precision", "recall", "F1")),
            f"{means['kept, threats']:.1%} / {means['kept, written']:.1%}",
        ]
        for cell, means in _means("loop.json").items()
        if cell[1].startswith(("sample", "top"))
    ]
    header = ["platform", "who is asked, and their labels", "false flags at a recall of 0.5", "share left"]
    return markdown([*header, "precision", "recall", "F1", "grave kept: threats / written"], rows)


def labels_table() -> str:
    """Tabulate what the same labels gain for each base model."""
    rows = [
        [
            *cell,
            _change(means, "AUC", ".3f"),
            _change(means, "false flags at half", ".2%"),
            _change(means, "F1", ".2f"),
        ]
        for cell, means in _means("label_counts.json").items()
        if cell[1] == "600"
    ]
    return markdown(["model", "labels", "AUC", "false flags at a recall of 0.5", "F1"], rows)


def cards_table() -> str:
    """Tabulate how often the report card gives each verdict."""
    names = ("card says gain", "card says don't deploy", "no model", "card held")
    rows = [
        [
            cell[0],
            cell[1].removeprefix("one sample, "),
            *(f"{means[name]:.0%}" if name in means else "" for name in names),
        ]
        for cell, means in _means("loop.json").items()
        if cell[1].startswith("one sample")
    ]
    header = ["platform", "labels", '"gain"', '"don\'t deploy"', "refused"]
    return markdown([*header, "the interval holds the change in precision on new traffic"], rows)


def spam_sentence() -> str:
    """Say how well a reason became a category."""
    means = _means("loop.json")["game chat", "spam"]
    return (
        f"The learned category has a message AUC of {means['spam AUC']:.3f}. The overall score's AUC for "
        f"abuse is {means['abuse AUC without']:.3f} without those reports, and "
        f"{means['abuse AUC with']:.3f} with them."
    )


def audits_table() -> str:
    """Tabulate how often the audits' intervals held."""
    rows = [
        [
            cell[0],
            *(f"{means[f'{name} held']:.1%}" for name in ("prevalence", "precision", "recall")),
            f"{means['error']:.3f} / {means['uniform error']:.3f}",
        ]
        for cell, means in _means("loop.json").items()
        if cell[1] == "audits"
    ]
    return markdown(
        [
            "platform",
            "prevalence held",
            "precision held",
            "recall held",
            "error of precision: ours / uniform",
        ],
        rows,
    )


def bag_labels_table(dataset: str) -> str:
    """Tabulate what `bag_labels` measured on one dataset."""
    rows = {model: means for (model,), means in _means(f"{dataset}.json").items()}
    header = ["model", *next(iter(rows.values())).index]
    return markdown(header, [[model, *(f"{mean:.3f}" for mean in means)] for model, means in rows.items()])


def reported_sentence() -> str:
    """Say how often a report's guessed message was an offensive one."""
    result = _read("reported_message.json")
    return (
        f"Of {result['threads']} threads, the marked message was an offensive one in {result['marked']:.0%}. "
        f"A random pick would be in {result['random']:.0%}."
    )


def starter_headline() -> str:
    """Give the README's comparison of the starters with Detoxify."""
    tests = {name: result["test"] for name, result in _read("../starter/result.json").items()}
    platforms = tests["starter"]["platforms"]
    rows = [
        [
            "Detoxify's model",
            *(f"{_read('../starter/peers.json')['Detoxify'][name]:.3f}" for name in platforms),
        ]
    ]
    rows += [
        [f"`{name}`", *(f"{figures['auc']:.3f}" for figures in test["platforms"].values())]
        for name, test in tests.items()
    ]
    aucs = [figures["auc"] for figures in tests["starter"]["languages"].values()]
    chat = tests["starter"]["game_chat"]
    loop = _means("loop.json")["game chat", "sample, true"]
    return (
        f"{markdown(['AUC in English', *platforms], rows)}\n\n"
        f"On {len(aucs)} sets in other languages, the starter's AUC runs from {min(aucs):.2f} to "
        f"{max(aucs):.2f}.\n"
        f"**Where 3% of game chat is abuse, expect {chat['precision']:.0%} of the flags to be right**, and "
        f"{chat['recall']:.0%} of the abuse to be flagged.\n"
        f"On a held-out part of that chat, 600 sampled labels took the precision from "
        f"{_change(loop, 'precision', '.0%')},\nand the recall from {_change(loop, 'recall', '.0%')}."
    )


def attention_table() -> str:
    """Tabulate what mutual attention does as it trains."""
    steps = _read("../papers/attention.json")["steps"]
    rows = [
        [
            step,
            f"{figures['on_offence']:.2f} / {figures['on_offence_if_even']:.2f}",
            f"{figures['least_gate']:.2f} to {figures['greatest_gate']:.2f}",
            f"{figures['own_auc']:.3f} / {figures['updated_auc']:.3f}",
        ]
        for step, figures in steps.items()
    ]
    header = [
        "step",
        "attention on offence: learned / even",
        "B2I's gate",
        "instance AUC: before / after B2I",
    ]
    return markdown(header, rows)


PARTS: dict[str, Callable[[], str]] = {
    "attention": attention_table,
    "reports": reports_table,
    "decisions": decisions_table,
    "labels": labels_table,
    "cards": cards_table,
    "spam": spam_sentence,
    "audits": audits_table,
    "tribunal": partial(bag_labels_table, "tribunal"),
    "classifier": partial(bag_labels_table, "olid_bags"),
    "reported": reported_sentence,
    "starter": starter_headline,
}
