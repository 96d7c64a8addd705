"""Each paper's headline beside ours, and a picture of the heads."""

from pathlib import Path

import numpy as np

from modeling_mil.errors import require_extra

from .cells import Cell, Key
from .claims import LEVELS, MUTUAL
from .paper import TABLE_6
from .tables import markdown

OURS = [
    ("our run of their recipe", "bert-base", MUTUAL, "paper"),
    (
        "our default (noisy-or on MiniLM), with a threshold from message labels",
        "default",
        "score_noisy_or",
        "paper",
    ),
    (
        "our default, trained and tuned on conversation labels alone",
        "default",
        "score_noisy_or",
        "label_free",
    ),
]


def liu_table(cells: dict[Key, Cell]) -> str:
    """Set Liu et al.'s headline figures beside ours."""
    theirs = " / ".join(f"{figure:.3f}" for figure in TABLE_6["olid_bags"][MUTUAL])
    rows = [["Liu et al.: mutual attention on BERT-base, on their own bags", theirs, ""]]
    for name, recipe, method, reading in OURS:
        if cell := cells.get(Key(recipe, "olid_bags", "olid_bags", method)):
            views = ("standard", "mean_of_draws")
            rows.append(
                [name, *(" / ".join(cell.shown(level, view, reading) for level in LEVELS) for view in views)]
            )
    return markdown(["bag F1 / instance F1", "one draw of test bags", "mean of 20 draws"], rows)


def draw_heads(cells: dict[Key, Cell], path: Path) -> None:
    """Each head on MiniLM and OLID-bags, with the 95% interval of the test set's noise."""
    heads = {
        key.method: cell
        for key, cell in cells.items()
        if key[:3] == ("minilm", "olid_bags", "olid_bags") and " " not in key.method
    }
    if not heads:
        return
    names = sorted(heads, key=lambda name: np.mean(heads[name].values("bag_f1")))
    figure = require_extra("matplotlib.figure", "experiments").Figure(figsize=(9, 4), layout="constrained")
    for axes, metric, view in zip(
        figure.subplots(1, 2, sharey=True), LEVELS, ("mean_of_draws", "counted_once"), strict=True
    ):
        ends = np.array(
            [np.quantile(heads[name].resamples(metric, "paper"), [0.025, 0.975]) for name in names]
        )
        axes.hlines(names, *ends.T)
        axes.plot([np.mean(heads[name].values(metric, view)) for name in names], names, "o")
        axes.set(xlabel=metric.replace("_f1", " F1"))
    figure.savefig(path, dpi=90)
