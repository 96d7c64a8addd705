"""The features that a correction is linear in, each scaled so that its weight has a standard normal prior."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..model.correction import Array, Correction
from ..model.linear import LinearHead
from .embeddings import Embedded

FEWEST_CONVERSATIONS = 3  # must hold a term, or it is not learned: it may be one person's name or secret
VECTOR_LENGTH = 2.0  # on average over the texts
TERMS_LENGTH = 2.8
CATEGORY_STD = 0.7
SLOPE_STD = 0.3
SHIFT_STD = 3.0
NO_LIMIT = 100.0  # a fall and a guard, in logits, that no message reaches


@dataclass(frozen=True)
class Features:
    """The centred vector, the categories' logits, the terms' TF-IDF, the overall logit, and a constant.

    Every dense column but the last is linear in the vector, so a fitted correction needs only the vector and
    the tokens.
    """

    dense: Array  # [texts, columns]; the last two are the slope's and the shift's
    counts: sparse.csr_array  # [texts, terms]
    centre: Array
    vector_scale: float
    directions: Array  # [width, categories + 1]: from the centred vector to the columns that follow it
    terms: Array
    term_scales: Array

    @classmethod
    def of(cls, texts: Embedded, head: LinearHead, conversations: sparse.csr_array) -> "Features":
        """Build the features of some texts.

        `conversations` is `[conversations, texts]`, and says which holds which.
        """
        centre = texts.vectors.mean(0)
        centred = texts.vectors - centre
        vector_scale = VECTOR_LENGTH / max(float(np.linalg.norm(centred, axis=1).mean()), 1e-6)
        directions = np.column_stack([_category_directions(centred, head), SLOPE_STD * head.weight[0]])
        shift = np.full((len(texts), 1), SHIFT_STD)
        dense = np.hstack([vector_scale * centred, centred @ directions, shift], dtype=np.float32)

        found = texts.terms(head.settings.marks_ends)
        terms, columns = np.unique(found.keys, return_inverse=True)
        counts = sparse.csr_array((found.values, (found.windows, columns)), (len(texts), len(terms)))
        is_common = ((conversations @ counts) > 0).sum(0) >= FEWEST_CONVERSATIONS
        counts = counts[:, is_common]
        scales = np.log((1 + len(texts)) / (1 + (counts > 0).sum(0))) + 1
        scales *= TERMS_LENGTH / max(np.sqrt(counts.power(2) @ scales**2).mean(), 1e-6)
        return cls(
            dense, (counts * scales).tocsr(), centre, vector_scale, directions, terms[is_common], scales
        )

    @property
    def size(self) -> int:
        """The number of weights that a fit has."""
        return self.dense.shape[1] + len(self.terms)

    def vectors(self) -> Array:
        """Give back the texts' own vectors."""
        return self.dense[:, : len(self.centre)] / self.vector_scale + self.centre

    def only(self, rows: Array) -> "Features":
        """Give the features of those texts alone."""
        return replace(self, dense=self.dense[rows], counts=self.counts[rows])

    def without_calibration(self) -> "Features":
        """Leave out the slope and the shift, for a likelihood that has its own."""
        dense = self.dense.copy()
        dense[:, -2:] = 0
        return replace(self, dense=dense)

    def changes(self, weights: Array) -> Array:
        """Give what the weights add to each text's logit."""
        of_dense, of_terms = np.split(weights, [self.dense.shape[1]])
        return self.dense @ of_dense.astype(np.float32) + self.counts @ of_terms

    def gradient(self, slopes: Array) -> Array:
        """Turn a loss's slope for each text's logit into its slope for each weight."""
        return np.concatenate([slopes.astype(np.float32) @ self.dense, self.counts.T @ slopes])

    def step(self, weights: Array, fall: float = NO_LIMIT, guard: float = NO_LIMIT) -> Correction:
        """Give the same correction as a model stores it: on its own vectors and tokens."""
        ends = np.cumsum([len(self.centre), self.directions.shape[1], 1])
        of_vector, of_directions, [of_shift], of_terms = np.split(weights, ends)
        weight = self.vector_scale * of_vector + self.directions @ of_directions
        bias = SHIFT_STD * of_shift - weight @ self.centre
        term_weights = (of_terms * self.term_scales).astype(np.float32)
        is_used = term_weights != 0
        tables = (np.array(table, np.float32) for table in (weight[None], [bias], [fall], [guard]))
        return Correction._make([*tables, self.terms[is_used], term_weights[is_used, None]])


def _category_directions(centred: Array, head: LinearHead) -> Array:
    """Give each category's direction: its logit, less what the overall one predicts of it, standardised."""
    overall = centred @ head.weight[0]
    slopes = overall @ (centred @ head.weight[1:].T) / max(overall @ overall, 1e-6)
    directions = head.weight[1:].T - np.outer(head.weight[0], slopes)
    spread = (centred @ directions).std(0)
    # A classifier's general label is its overall logit, and leaves nothing.
    return np.divide(CATEGORY_STD * directions, spread, out=np.zeros_like(directions), where=spread > 1e-3)
