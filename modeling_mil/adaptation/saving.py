"""A model and its corrections, as an ordinary checkpoint."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from ..hub.loading import load_model
from ..hub.model_card import model_card
from ..model.correction import Correction
from ..model.correction_layer import CorrectionLayer


def save_adapted(name: str, lessons: Sequence[Correction], folder: Path, location: str) -> None:
    """With no lesson it is a copy."""
    model = load_model(name)
    if lessons:
        if model.correction is None:
            classifier = model.head.get_submodule("classifier")
            classifier.weight = torch.nn.Parameter(F.pad(classifier.get_parameter("weight"), (0, 1), value=1))
        joined = _joined([*([model.correction.tables()] if model.correction else []), *lessons])
        model.config.update(
            {"lessons": len(joined.bias), "learned_terms": len(joined.terms), "format_version": 2}
        )
        model.correction = CorrectionLayer(model.config.encoder_width(), len(joined.bias), len(joined.terms))
        model.correction.load_state_dict(
            {key: torch.from_numpy(table) for key, table in joined._asdict().items()}
        )
    model.save_pretrained(folder)
    model_card(model.config.to_dict(), location).save(folder / "README.md")


def _joined(lessons: Sequence[Correction]) -> Correction:
    terms = reduce(np.union1d, [own.terms for own in lessons])
    columns = [np.zeros((len(terms), len(own.bias)), np.float32) for own in lessons]
    for column, own in zip(columns, lessons, strict=True):
        column[np.searchsorted(terms, own.terms)] = own.term_weights
    weight, bias, falls, guards = (
        np.concatenate(tables) for tables in zip(*(own[:4] for own in lessons), strict=True)
    )
    return Correction(weight, bias, falls, guards, terms, np.hstack(columns))
