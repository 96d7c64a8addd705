"""Figure 6: F1 against mutual attention's λ."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from modeling_mil.errors import require_extra

from .cells import Cell, Key
from .claims import LEVELS
from .tables import TITLES

Curves = dict[tuple[str, str], dict[float, Cell]]


def lambda_curves(cells: dict[Key, Cell]) -> Curves:
    """By recipe and dataset, where more than one λ was run."""
    curves: Curves = defaultdict(dict)
    for key, cell in cells.items():
        found = re.fullmatch(r"mutual_attention(?: lam=([\d.]+))?", key.method)
        if found and key.trained_on == key.tested_on:
            curves[key.recipe, key.tested_on][float(found[1] or 0.8)] = cell
    return {name: dict(sorted(curve.items())) for name, curve in sorted(curves.items()) if len(curve) > 1}


def draw_curves(curves: Curves, path: Path) -> None:
    """Plot F1 against λ."""
    figure = require_extra("matplotlib.figure", "experiments").Figure(figsize=(9, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), LEVELS, strict=True):
        for (recipe, dataset), curve in curves.items():
            means = [np.mean(cell.values(metric)) for cell in curve.values()]
            axes.plot(list(curve), means, marker="o", label=f"{recipe}, {TITLES.get(dataset, dataset)}")
        axes.set(xlabel="λ", ylabel=metric.replace("_f1", " F1"), xlim=(0, 1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", frameon=False)
    figure.savefig(path, dpi=110)
