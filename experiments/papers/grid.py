"""Grid files to runs.

A grid has a `recipe` name, the `settings` of `mil train` that its runs share, and `blocks`. In a
block, a list gives one run for each value, and several lists are crossed. Beside the settings:

- `variant` names a run whose settings would not tell it from the others.
- `transfer_to` lists other datasets whose test split it is scored on.
- `simulate` trains on made-up threads, with the arguments of `simulation.Platform`.
- `test`, if false, leaves the test sets unread. A search needs that.
"""

import json
import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from modeling_mil.errors import InputError
from modeling_mil.model.settings import DEFAULT_FUSION
from modeling_mil.training.run_arguments import NO_ENCODER

SIMULATED = "simulated"
DEFAULTS = {"dataset_name": "olid_bags", "fusion": DEFAULT_FUSION, "seed": 42}
NOT_FOR_TRAINING = ("fusion_file", "variant", "simulate", "test")
NAMED = {"positive_weight": "weight", "max_train_samples": "samples"}


@dataclass
class Run:
    """One training run of a grid."""

    recipe: str
    settings: dict[str, Any]
    transfer_to: list[str]  # other datasets whose test split it is scored on

    @property
    def dataset(self) -> str:
        """Its name, then its config if it has one."""
        if (platform := self.settings.get("simulate")) is not None:
            return "_".join([SIMULATED, *(f"{key}{value}" for key, value in platform.items())])
        return f"{self.settings['dataset_name']} {self.settings.get('dataset_config_name', '')}".strip()

    @property
    def method(self) -> str:
        """The fusion, and whatever else tells the runs of one recipe apart."""
        settings = self.settings
        if "variant" in settings:
            return settings["variant"]
        words = ["snn" if settings.get("model_name_or_path") == NO_ENCODER else settings["fusion"]]
        words += [f"{key}={value}" for key, value in sorted(settings.get("fusion_settings", {}).items())]
        words += settings.get("corpus_features") or []
        return " ".join(
            words + [f"{word}={settings[key]}" for key, word in NAMED.items() if settings.get(key)]
        )

    @property
    def train_settings(self) -> dict[str, Any]:
        """The settings that `mil train` gets."""
        settings = {key: value for key, value in self.settings.items() if key not in NOT_FOR_TRAINING}
        return settings | {"dataset_name": self.dataset} if "simulate" in self.settings else settings

    @property
    def name(self) -> str:
        """The name of its result file."""
        parts = (self.recipe, Path(self.dataset).name, self.method, f"seed{self.settings['seed']}")
        return re.sub(r"[^\w.]+", "-", "-".join(parts))

    @property
    def folder(self) -> Path:
        """Of its model, within its recipe's."""
        return Path(self.settings.get("output_dir", f"runs/{self.name}"))


def read_grid(path: Path) -> list[Run]:
    """List a grid's runs."""
    try:
        grid = json.loads(path.read_bytes())
        recipe = grid["recipe"]
        shared = grid.get("settings", {})
        blocks = grid["blocks"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is not a grid with `recipe` and `blocks` ({error!r}).") from error
    runs: dict[str, Run] = {}
    for block in blocks:
        transfer_to = block.pop("transfer_to", [])
        choices = [value if isinstance(value, list) else [value] for value in block.values()]
        for values in product(*choices):
            run = Run(recipe, DEFAULTS | shared | dict(zip(block, values, strict=True)), transfer_to)
            if runs.setdefault(run.name, run).settings != run.settings:
                raise InputError(f"{path}: two unlike runs are called {run.name}. Give each a recipe.")
    return list(runs.values())
