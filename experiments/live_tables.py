"""The tables of experiments that are no grid, from their own result files: mostly the starter's."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from .tables import markdown

HERE = Path(__file__).parent


def _read(name: str) -> Any:
    return json.loads((HERE / name).read_bytes())


def _means(name: str) -> dict[tuple[str, ...], "pd.Series[float]"]:
    cells = _read(name)["cells"]
    return {tuple(cell.split(", ", 1)): pd.DataFrame(runs).mean() for cell, runs in cells.items()}


def _change(own: "pd.Series[float]", name: str, style: str) -> str:
    return f"{own[f'{name} before']:{style}} to {own[f'{name} after']:{style}}"


def reports_table() -> str:
    rows = [
        [
            *cell,
            f"{own['starter']:.3f} to {own['after']:.3f}",
            " / ".join(f"{own[name]:.0%}" for name in ("kept", "kept, OLID", "kept, must-flag")),
            _change(own, "false flags", ".1%"),
        ]
        for cell, own in sorted(_means("adaptation.json").items(), key=lambda pair: pair[0][0].lower())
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
    rows = [
        [
            *cell,
            _change(own, "false flags at half", ".2%"),
            f"{own['false flags at half after'] / own['false flags at half before']:.2f}",
            *(_change(own, name, ".2f") for name in ("precision", "recall", "F1")),
            f"{own['kept, threats']:.1%} / {own['kept, written']:.1%}",
        ]
        for cell, own in _means("loop.json").items()
        if cell[1].startswith(("sample", "top"))
    ]
    header = ["platform", "who is asked, and their labels", "false flags at a recall of 0.5", "share left"]
    return markdown([*header, "precision", "recall", "F1", "grave kept: threats / written"], rows)


def labels_table() -> str:
    rows = [
        [
            *cell,
            _change(own, "AUC", ".3f"),
            _change(own, "false flags at half", ".2%"),
            _change(own, "F1", ".2f"),
        ]
        for cell, own in _means("label_counts.json").items()
        if cell[1] == "600"
    ]
    return markdown(["model", "labels", "AUC", "false flags at a recall of 0.5", "F1"], rows)


def cards_table() -> str:
    names = ("card says gain", "card says don't deploy", "no model", "card held")
    rows = [
        [
            cell[0],
            cell[1].removeprefix("one sample, "),
            *(f"{own[name]:.0%}" if name in own else "" for name in names),
        ]
        for cell, own in _means("loop.json").items()
        if cell[1].startswith("one sample")
    ]
    header = ["platform", "labels", '"gain"', '"don\'t deploy"', "refused"]
    return markdown([*header, "the interval holds the change in precision on new traffic"], rows)


def spam_sentence() -> str:
    own = _means("loop.json")["game chat", "spam"]
    return (
        f"The learned category has a message AUC of {own['spam AUC']:.3f}. The overall score's AUC for "
        "abuse is "
        f"{own['abuse AUC without']:.3f} without those reports, and {own['abuse AUC with']:.3f} with them."
    )


def audits_table() -> str:
    rows = [
        [
            cell[0],
            *(f"{own[f'{name} held']:.1%}" for name in ("prevalence", "precision", "recall")),
            f"{own['error']:.3f} / {own['uniform error']:.3f}",
        ]
        for cell, own in _means("loop.json").items()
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


def reported_sentence() -> str:
    own = _read("reported_message.json")
    return (
        f"Of {own['threads']} threads, the marked message was an offensive one in {own['marked']:.0%}. "
        f"A random pick would be in {own['random']:.0%}."
    )


def starter_headline() -> str:
    tests = {name: own["test"] for name, own in _read("starter/result.json").items()}
    platforms = tests["starter"]["platforms"]
    rows = [
        ["Detoxify's model", *(f"{_read('starter/peers.json')['Detoxify'][name]:.3f}" for name in platforms)]
    ]
    rows += [
        [f"`{name}`", *(f"{own['auc']:.3f}" for own in test["platforms"].values())]
        for name, test in tests.items()
    ]
    aucs = [own["auc"] for own in tests["starter"]["languages"].values()]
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
    steps = _read("attention.json")["steps"]
    rows = [
        [
            step,
            f"{own['on_offence']:.2f} / {own['on_offence_if_even']:.2f}",
            f"{own['least_gate']:.2f} to {own['greatest_gate']:.2f}",
            f"{own['own_auc']:.3f} / {own['updated_auc']:.3f}",
        ]
        for step, own in steps.items()
    ]
    header = [
        "step",
        "attention on offence: learned / even",
        "B2I's gate",
        "instance AUC: before / after B2I",
    ]
    return markdown(header, rows)


PARTS = {
    "attention": attention_table,
    "reports": reports_table,
    "decisions": decisions_table,
    "labels": labels_table,
    "cards": cards_table,
    "spam": spam_sentence,
    "audits": audits_table,
    "reported": reported_sentence,
    "starter": starter_headline,
}
