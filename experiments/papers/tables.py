"""Cells to the tables of docs/results.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from . import claims, paper
from .cells import Cell, Key

TITLES = {
    "olid_bags": "OLID-bags",
    "toxichat": "ToxiChat",
    "minor": "MINOR (model-labelled: scores measure agreement with the annotator)",
}
SHORT_TITLES = TITLES | {"minor": "MINOR (model-labelled)", "olid a": "OLID A", "olid b": "OLID B"}
READINGS = {"at_half": "at 0.5", "paper": "tuned"}
NOT_RUN = "not run"
Cells = dict[Key, Cell]


def markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Write a table in Markdown."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    if not lines:
        return "No run yet."
    return "\n".join(["| " + " | ".join(header) + " |", "|" + "---|" * len(header), *lines])


def main_table(cells: Cells, dataset: str) -> str:
    """Table 6. Each figure is bag F1 / instance F1."""
    drawn = dataset == "olid_bags"
    header = [
        "recipe",
        "method",
        "seeds",
        "Liu et al.",
        *(["standard draw", "20 draws", "once"] if drawn else ["ours"]),
    ]
    header += ["no message label: 20 draws", "no message label: once"] if drawn else ["no message label"]
    rows = []
    for key, cell in sorted(cells.items()):
        if key.trained_on == key.tested_on == dataset:
            theirs = paper.TABLE_6.get(dataset, {}).get(key.method)
            row = [key.recipe, f"`{key.method}`", len(cell.tests), _figures(theirs) if theirs else ""]
            row += [_pair(cell, "standard", "paper")] * drawn
            for reading in ("paper", "label_free"):
                row += [_pair(cell, "mean_of_draws", reading)]
                row += [cell.shown("instance_f1", "counted_once", reading)] * drawn
            rows.append(row)
    return f"### {TITLES[dataset]}\n\n{markdown(header, rows)}"


def ablation_table(cells: Cells) -> str:
    """Set the paper's Table 7 beside ours."""
    rows = []
    for recipe in _recipes(cells, "mutual_attention"):
        for name, method, reading, theirs in paper.TABLE_7:
            cell = cells.get(Key(recipe, "olid_bags", "olid_bags", method))
            ours = (
                cell
                and f"{_pair(cell, 'mean_of_draws', reading)} / {cell.shown('disagreement', reading=reading)}"
            )
            rows.append([recipe, name, _figures(theirs), ours or NOT_RUN])
    return markdown(["recipe", "model", "Liu et al.", "ours, 20 draws"], rows)


def transfer_table(cells: Cells) -> str:
    """Set the paper's Tables 8 and 9 beside ours."""
    rows = []
    for recipe in _recipes(cells, "mutual_attention"):
        for name, trained_on, method, theirs in paper.TABLES_8_AND_9:
            found = [
                cells.get(Key(recipe, trained_on.get(test, ""), test, method))
                for test in ("toxichat", "minor")
            ]
            if any(found):
                ours = [_pair(cell, "standard", "paper") if cell else "" for cell in found]
                rows.append([recipe, name, _figures(theirs), *ours])
    return markdown(["recipe", "model", "Liu et al., their MINOR", TITLES["toxichat"], TITLES["minor"]], rows)


def claims_table(cells: Cells, tested: list[claims.Claim]) -> str:
    """Give each claim's verdict on each test set."""
    rows = []
    for claim in tested:
        found = [
            [
                recipe,
                SHORT_TITLES[dataset] + (f", {READINGS[reading]}" if len(claim.readings) > 1 else ""),
                f"**{finding.verdict}**",
                _in_words(finding, names_rival=len(claim.comparisons) > len(claims.LEVELS)),
            ]
            for recipe in sorted({key.recipe for key in cells})
            for dataset in claim.datasets
            for reading in claim.readings
            if (finding := claims.weakest_finding(claim.comparisons, cells, recipe, dataset, reading))
        ] or [["", "", NOT_RUN, ""]]
        rows += [[claim.words * (row is found[0]), *row] for row in found]
    return markdown(["claim", "recipe", "test set", "verdict", "weakest comparison"], rows)


def _in_words(finding: claims.Finding, names_rival: bool) -> str:
    comparison, low, high = finding
    words = f"{comparison.metric.replace('_f1', ' F1')} {low:+.3f} to {high:+.3f}"
    return f"{words}, against `{comparison.lower[0]}`" if names_rival else words


def search_table(results: list[dict[str, Any]], recipe: str) -> str:
    """Validation's figures, in the order of the instance AUC."""
    runs = sorted(
        (r for r in results if r["recipe"] == recipe), key=lambda r: r["validation"]["instance_auc"]
    )
    rows = [
        [run["method"], *(f"{run['validation'][name]:.3f}" for name in ("instance_auc", "bag_auc"))]
        for run in runs
    ]
    return markdown(["variant", "instance AUC", "bag AUC"], rows)


def runs_table(results: list[dict[str, Any]]) -> str:
    """Tabulate the hardware, the seeds and the time of the runs."""
    shared = ("recipe", "dataset", "hardware", "precision")
    groups = defaultdict(list)
    for result in results:
        groups[tuple(result[key] for key in shared)].append(result)
    rows = []
    for group, runs in sorted(groups.items()):
        seeds = ", ".join(map(str, sorted({run["seed"] for run in runs})))
        # A resumed run was timed only since its last start.
        minutes = [run["train_seconds"] / 60 for run in runs if not run["resumed"]]
        rows.append([*group, len(runs), seeds, f"{median(minutes):.0f}" if minutes else ""])
    return markdown(["recipe", "trained on", *shared[2:], "runs", "seeds", "median minutes"], rows)


def _recipes(cells: Cells, method: str) -> list[str]:
    return sorted({key.recipe for key in cells if key.method == method})


def _pair(cell: Cell, view: str, reading: str) -> str:
    return " / ".join(cell.shown(metric, view, reading) for metric in claims.LEVELS)


def _figures(values: Sequence[float]) -> str:
    return " / ".join(f"{value:.3f}" for value in values)
