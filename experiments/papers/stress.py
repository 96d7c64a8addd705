"""How message scores bear long threads, wrong labels and few reports."""

from collections import defaultdict
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from modeling_mil.errors import require_extra

from .simulation import Platform
from .tables import markdown

RECIPE = "stress"
Aucs = dict[Platform, float]


def stress_aucs(results: list[dict[str, Any]]) -> Aucs:
    """On OLID's test tweets, averaged over seeds."""
    seeds = defaultdict(list)
    for result in results:
        if result["recipe"] == RECIPE:
            figures = result["tests"]["olid"]["label_free"]["counted_once"]
            seeds[Platform(**result["settings"]["simulate"])].append(figures["instance_auc"])
    return {platform: float(np.mean(seeds[platform])) for platform in sorted(seeds, key=astuple)}


def stress_table(aucs: Aucs) -> str:
    """Tabulate the AUC under each kind of stress."""
    rows = []
    for platform, auc in aucs.items():
        easiest = Platform(reports=platform.reports)
        loss = f"{auc - aucs[easiest]:+.3f}" if easiest in aucs and platform != easiest else ""
        shares = [f"{share:.0%}" if share else "" for share in (platform.false, platform.unreported)]
        rows.append([platform.size, f"{platform.reports:,}", *shares, f"{auc:.3f}", loss])
    header = ["messages", "reports", "false reports", "never reported", "instance AUC"]
    return markdown([*header, f"against clean threads of {Platform.size}"], rows)


def draw_stress(aucs: Aucs, path: Path) -> None:
    """Plot the AUC against the number of reports."""
    figure = require_extra("matplotlib.figure", "experiments").Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    curves: dict[Platform, dict[int, float]] = defaultdict(dict)
    for platform, auc in aucs.items():
        curves[replace(platform, reports=0)][platform.reports] = auc
    for (platform, curve), marker in zip(curves.items(), "osD^vPX*" * len(curves), strict=False):
        axes.plot(list(curve), list(curve.values()), marker=marker, label=_in_words(platform))
    reports = sorted({platform.reports for platform in aucs})
    axes.set(xscale="log", xlabel="reported threads", ylabel="instance AUC on OLID's test tweets")
    axes.set_xticks(reports, [f"{count:,}" for count in reports])
    axes.minorticks_off()
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def _in_words(platform: Platform) -> str:
    words = f"{platform.size} messages"
    if platform.false:
        words += f", {platform.false:.0%} of reports false"
    if platform.unreported:
        words += f", {platform.unreported:.0%} never reported"
    return words
