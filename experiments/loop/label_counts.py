"""The gain on the Tribunal's chat against the number of labels, for both starters and for a Hub classifier.

`python -m experiments.loop.label_counts` writes `label_counts.json` beside this file, and its picture.
"""

from pathlib import Path

import pandas as pd

import modeling_mil
from modeling_mil.errors import require_extra

from .bench import GAME, SEEDS, Bench, Results
from .reviewers import on_new_traffic, taught

MODELS = ("starter", "starter-tiny", "unitary/toxic-bert")
COUNTS = (100, 300, 600, 2000)
PICTURE = Path(__file__).parents[2] / "docs" / "labels.png"
MEASURES = {
    "false flags at half": "clear messages flagged at a recall of 0.5",
    "F1": "F1 of the default flags",
}


def draw_gains(results: Results) -> None:
    """Plot the false flags and the F1 against the number of labels."""
    figure = require_extra("matplotlib.figure", "experiments").Figure(figsize=(9, 4), layout="constrained")
    for axes, (measure, title) in zip(figure.subplots(1, 2), MEASURES.items(), strict=True):
        for model in MODELS:
            means = [pd.DataFrame(results.cells[f"{model}, {count}"]).mean() for count in COUNTS]
            values = [means[0][f"{measure} before"], *(mean[f"{measure} after"] for mean in means)]
            axes.plot(["none", *map(str, COUNTS)], values, marker="o", label=model)
        axes.set(xlabel="labels", title=title, ylim=(0, None))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(PICTURE, dpi=110)


def main() -> None:
    results = Results(Path(__file__).with_suffix(".json"), modeling_mil.load().fingerprint)
    for model in MODELS:
        bench = Bench(model, [GAME])
        for count in COUNTS:
            models = (taught(bench, GAME, seed, labels=count)[1] for seed in SEEDS)
            results.record(f"{model}, {count}", (on_new_traffic(bench, GAME, learned) for learned in models))
    draw_gains(results)


if __name__ == "__main__":
    main()
