"""What an export's folder holds, and the check that it passes on each machine."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..hub.files import MANIFEST, plain_errors
from ..model.scoring import Backend
from ..model.settings import FORMAT_VERSION

PRECISIONS = ("int8", "fp32")
TOLERANCE = 0.02  # of the mean difference from the checkpoint's scores
# Another processor rounds a few values the other way, and int8 magnifies that.
MACHINE_TOLERANCE = 0.03


class Drifted(InputError):
    """An export's scores failed a check."""


class Drift(NamedTuple):
    """How far two lists of scores lie apart."""

    mean: float
    largest: float

    @classmethod
    def of(cls, scores: Sequence[float], others: Sequence[float]) -> "Drift":
        """Measure the differences between two lists of scores."""
        gaps = np.abs(np.subtract(scores, others))
        return cls(float(gaps.mean()), float(gaps.max()))

    def __str__(self) -> str:
        return f"{self.mean:.4f} on average and {self.largest:.4f} at most"


def is_export(folder: Path) -> bool:
    """Say whether a folder holds an export."""
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> dict[str, Any]:
    """Read an export's description, and refuse one from a later release."""
    with plain_errors(str(folder)):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was exported by a later release. Upgrade modeling-mil.")
    return manifest


def all_scores(backend: Backend, bags: list[list[str]]) -> list[float]:
    """Give each bag's score, followed by those of its texts."""
    scored = backend.scores(bags, False)
    starts = np.cumsum([0, *map(len, bags[:-1])])
    return np.insert(scored.texts.scores[:, 0], starts, scored.bags).tolist()


def check_on_this_machine(backend: Backend, manifest: dict[str, Any], folder: Path) -> None:
    """Refuse an export that does not give its reference scores on this processor."""
    drift = Drift.of(all_scores(backend, manifest["reference_bags"]), manifest["reference_scores"])
    if drift.mean > MACHINE_TOLERANCE:
        raise Drifted(
            f"On this machine, {folder} misses its own reference scores by {drift}. Its files have changed, "
            "or this processor computes int8 wrongly. Export again here, or with --precision fp32."
        )
