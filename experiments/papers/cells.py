"""Result files, gathered into cells: the seeds of one method on one test set."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modeling_mil.errors import InputError
from modeling_mil.evaluation.bootstrap import interval


class Key(NamedTuple):
    """Names a cell."""

    recipe: str
    trained_on: str
    tested_on: str
    method: str


@dataclass
class Cell:
    """One method's results on one test set."""

    tests: list[dict[str, Any]]  # one per seed

    def values(self, metric: str, view: str = "mean_of_draws", reading: str = "paper") -> list[float]:
        """Give a metric for each seed. `reading` says how the thresholds were chosen."""
        return [test[reading][view][metric] for test in self.tests]

    def shown(self, metric: str, view: str = "mean_of_draws", reading: str = "paper") -> str:
        """Write a metric's mean, and its standard deviation if there are several seeds."""
        values = self.values(metric, view, reading)
        return f"{np.mean(values):.3f}" + (f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else "")

    def resamples(self, metric: str, reading: str) -> NDArray[np.float64]:
        """Give the metric in each bootstrap resample, averaged over the seeds."""
        return np.mean([np.array(t[reading]["bootstrap"][metric].split(), float) for t in self.tests], axis=0)


def read_results(*folders: Path) -> list[dict[str, Any]]:
    """A run that is in several folders is taken from the last."""
    paths = {path.name: path for folder in folders for path in sorted(folder.glob("*.json"))}
    return [json.loads(path.read_bytes()) for path in paths.values()]


def gather(results: list[dict[str, Any]]) -> dict[Key, Cell]:
    """Group the results into cells."""
    cells: dict[Key, Cell] = defaultdict(lambda: Cell([]))
    for result in results:
        for tested_on, test in result["tests"].items():
            cells[Key(result["recipe"], result["dataset"], tested_on, result["method"])].tests.append(test)
    return dict(cells)


def difference(
    first: list[Cell], second: list[Cell], metric: str, reading: str = "paper"
) -> tuple[float, float]:
    """The 95% interval of the mean of `first` minus the mean of `second`."""
    if len({test["fingerprint"] for cell in first + second for test in cell.tests}) > 1:
        raise InputError("These runs were scored on different test bags. Run them again on one machine.")
    first_mean, second_mean = (
        np.mean([c.resamples(metric, reading) for c in cells], axis=0) for cells in (first, second)
    )
    return interval(first_mean, second_mean)
