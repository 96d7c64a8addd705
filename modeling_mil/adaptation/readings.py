"""What the frozen model says of some texts, and what it would say after some lessons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit
from tqdm import tqdm

from ..model.correction import Array, Correction, Terms, guarded
from ..model.linear import LinearBackend
from ..model.scoring import MOST_TEXTS, probabilities
from ..model.settings import SEVERE, Settings
from ..notes import hides_progress

GRAVE = ("threat", "hate", SEVERE)
BLANK = -30.0  # the logit of an empty text


@dataclass(frozen=True)
class Readings:
    """Of each text's highest window."""

    settings: Settings
    logits: Array
    uncorrected: Array  # without the lessons that the model has already
    categories: Array
    vectors: Array
    windows: list[Array]  # of tokens

    @classmethod
    def of(cls, backend: LinearBackend, texts: Sequence[str], show_progress: bool = False) -> "Readings":
        logits = np.empty((len(texts), len(backend.bias)))
        vectors, windows = np.empty((len(texts), backend.weight.shape[1]), np.float32), []
        starts = range(0, len(texts), MOST_TEXTS)
        for start in tqdm(
            starts, "Reading messages", leave=False, disable=hides_progress() or not show_progress
        ):
            for place, reading in enumerate(backend.read(list(texts[start : start + MOST_TEXTS])), start):
                logits[place], vectors[place] = reading.logits, reading.vector
                windows.append(np.array(reading.window))
        probabilities(logits)  # it refuses NaN
        uncorrected, is_blank = (
            vectors @ backend.weight[0] + backend.bias[0],
            [not text.strip() for text in texts],
        )
        logits[is_blank] = uncorrected[is_blank] = BLANK
        return cls(with_guards(backend.settings), logits[:, 0], uncorrected, logits[:, 1:], vectors, windows)

    @property
    def cut(self) -> float:
        return self.cut_of(self.settings)

    @staticmethod
    def cut_of(settings: Settings) -> float:
        """The logit from which a message is flagged."""
        return float(logit(settings.instance_threshold))

    @property
    def terms(self) -> Terms:
        lengths = np.array([len(window) for window in self.windows])
        return Terms.of(np.concatenate(self.windows), lengths, self.settings.marks_ends)

    def only(self, rows: Sequence[int] | Array) -> "Readings":
        tables = {
            name: getattr(self, name)[rows] for name in ("logits", "uncorrected", "categories", "vectors")
        }
        return replace(self, windows=[self.windows[row] for row in rows], **tables)

    def corrected(self, *lessons: Correction, moved: float = 0.0) -> Array:
        logits, terms = self.logits, self.terms
        for lesson in lessons:
            logits = logits + lesson.of_windows(logits, self.vectors, terms)
        return self.floored(logits, moved)

    def floored(self, logits: Array, moved: float = 0.0) -> Array:
        """With what holds grave abuse up, once the threshold has `moved` by that many logits."""
        settings = replace(self.settings, threshold_moved=self.settings.threshold_moved + moved)
        logits = self.uncorrected + guarded(logits - self.uncorrected, self.categories, settings)
        column = settings.severe_column
        return (
            logits
            if column is None
            else np.maximum(logits, self.categories[:, column] + settings.severe_lift)
        )


def with_guards(settings: Settings) -> Settings:
    """A model that names no guards has its grave categories guarded from their own thresholds."""
    own = {name: float(logit(cut)) for name, cut in settings.category_thresholds.items() if name in GRAVE}
    return replace(settings, grave_logits=settings.grave_logits or own)
