"""What the base model makes of some texts.

The encoder reads each text once, and every fit starts from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from ..inference.scorer import Scorer
from ..model.correction import Array, Terms
from ..model.linear import LinearHead, Pass
from ..model.scoring import MOST_TEXTS, probabilities
from ..model.windows import Window
from ..notes import hides_progress

BLANK = -30.0  # the logit of an empty text


@dataclass(frozen=True)
class Embedded:
    """Some texts as the encoder read them. A long text is read in windows, and the worst stands for it."""

    vectors: Array  # [texts, width]
    windows: list[Window]  # each text's token ids
    is_blank: Array

    @classmethod
    def of(cls, scorer: Scorer, texts: Sequence[str], show_progress: bool = False) -> "Embedded":
        """Run the texts through the scorer's encoder."""
        vectors = np.empty((len(texts), scorer.head.weight.shape[1]), np.float32)
        windows = []
        starts = range(0, len(texts), MOST_TEXTS)
        for start in tqdm(
            starts, "Reading messages", leave=False, disable=hides_progress() or not show_progress
        ):
            embeddings = scorer.embed(list(texts[start : start + MOST_TEXTS]))
            probabilities(embeddings.logits)  # raises an error if the model gave NaN
            vectors[start : start + MOST_TEXTS] = embeddings.vectors
            windows += embeddings.windows
        return cls(vectors, windows, np.array([not text.strip() for text in texts], bool))

    def __len__(self) -> int:
        return len(self.windows)

    def __add__(self, other: "Embedded") -> "Embedded":
        vectors = np.concatenate([self.vectors, other.vectors])
        return Embedded(
            vectors, self.windows + other.windows, np.concatenate([self.is_blank, other.is_blank])
        )

    def only(self, rows: Sequence[int] | Array) -> "Embedded":
        """Give the embeddings of those rows alone."""
        return Embedded(self.vectors[rows], [self.windows[row] for row in rows], self.is_blank[rows])

    def terms(self, marks_ends: bool) -> Terms:
        """Give the tokens and the pairs of tokens in each text."""
        return Terms.of(*Pass.inputs(self.windows, range(len(self))), marks_ends)

    def logits(self, head: LinearHead) -> Array:
        """Give the overall logit and the categories' under any head, such as one that is being tried."""
        if not len(self):
            return np.zeros((0, len(head.bias)))
        logits = head.logits(self.vectors, *Pass.inputs(self.windows, range(len(self))))
        logits[self.is_blank] = BLANK
        return logits
