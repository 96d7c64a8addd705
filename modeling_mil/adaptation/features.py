"""The fit's features of some texts, and the fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, sparse

from ..model.correction import Array, Correction
from .material import Material
from .readings import Readings

FEWEST_CONVERSATIONS = 3  # must hold a term, or it is not learned: it may be one person's name or secret
VECTOR_LENGTH, TERMS_LENGTH, BIAS_WIDTH = 3.0, 3.0, 0.3  # under a unit normal prior on every weight
# A term is particular to dismissals if its texts are mostly dismissed, or often and many times.
MOSTLY, OFTEN, MANY_DISMISSALS = 0.5, 0.1, 10
STEPS = 40
Loss = Callable[[Array], tuple[float, Array]]  # of each text's correction, with its gradient


@dataclass
class Features:
    """A correction is linear in these: the centred vector, the terms' TF-IDF, and a constant."""

    vectors: Array
    centre: Array
    vector_scale: float
    counts: sparse.csr_array  # [texts, terms], already scaled
    terms: Array
    term_scales: Array
    bias_width: float = BIAS_WIDTH

    @classmethod
    def of(cls, readings: Readings, material: Material) -> "Features":
        centre = readings.vectors.mean(0)
        centred = readings.vectors - centre
        vector_scale = VECTOR_LENGTH / max(float(np.linalg.norm(centred, axis=1).mean()), 1e-6)

        found = readings.terms
        terms, columns = np.unique(found.keys, return_inverse=True)
        counts = sparse.csr_array((found.values, (found.windows, columns)), (len(centred), len(terms)))
        messages = sparse.csr_array((np.ones(len(material.rows)), (material.bag_of_message, material.rows)))
        common = ((messages @ counts) > 0).sum(0) >= FEWEST_CONVERSATIONS
        counts = counts[:, common]
        scales = np.log((1 + len(centred)) / (1 + (counts > 0).sum(0))) + 1
        scales *= TERMS_LENGTH / max(np.sqrt(counts.power(2) @ scales**2).mean(), 1e-6)
        return cls(
            centred * np.float32(vector_scale),
            centre,
            vector_scale,
            (counts * scales).tocsr(),
            terms[common],
            scales,
        )

    def only(self, rows: Array) -> "Features":
        return replace(self, vectors=self.vectors[rows], counts=self.counts[rows])

    def words_only(self, dismissed: Array, confirmed: Array) -> "Features":
        """The terms that are particular to the dismissed texts, and nothing else."""
        holders = self.counts > 0
        against, shares = holders[dismissed].sum(0), holders[np.unique(dismissed)].sum(0) / holders.sum(0)
        is_particular = (shares >= MOSTLY) | ((shares >= OFTEN) & (against >= MANY_DISMISSALS))
        held = is_particular & (holders[confirmed].sum(0) == 0)
        terms = {
            "counts": self.counts[:, held],
            "terms": self.terms[held],
            "term_scales": self.term_scales[held],
        }
        return replace(self, vectors=np.zeros_like(self.vectors), bias_width=0, **terms)

    def changes(self, weights: Array) -> Array:
        """Each text's correction, before any limit."""
        of_vector, of_terms, [bias] = self._parts(weights)
        return self.vectors @ of_vector.astype(np.float32) + self.counts @ of_terms + self.bias_width * bias

    def fit(self, loss: Loss, width: float) -> Array:
        """The most probable weights, under a prior of this `width` that centres on no change."""

        def objective(unit: Array) -> tuple[float, Array]:
            value, slopes = loss(self.changes(width * unit))
            parts = [
                slopes.astype(np.float32) @ self.vectors,
                self.counts.T @ slopes,
                [self.bias_width * slopes.sum()],
            ]
            return value + unit @ unit / 2, width * np.concatenate(parts) + unit

        start = np.zeros(len(self.centre) + len(self.terms) + 1)
        options = {"maxiter": STEPS, "ftol": 1e-5}
        return width * optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x

    def lesson(self, weights: Array, fall: float, guard: float) -> Correction:
        """The same correction, on the model's own vectors and tokens."""
        of_vector, of_terms, [bias] = self._parts(weights)
        weight, term_weights = of_vector * self.vector_scale, of_terms * self.term_scales
        used = term_weights != 0
        bias = self.bias_width * bias - weight @ self.centre
        own = (np.array(table, np.float32) for table in (weight[None], [bias], [fall], [guard]))
        return Correction._make([*own, self.terms[used], term_weights[used, None].astype(np.float32)])

    def _parts(self, weights: Array) -> list[Array]:
        return np.split(weights, [len(self.centre), -1])
