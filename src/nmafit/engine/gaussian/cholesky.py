"""The map for `theta` at each chain's scales."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.engine.gaussian.hyperparameters import KNOTS_PER_UNIT, HyperparameterTransform
from nmafit.engine.gaussian.study_effects import StudyConditional
from nmafit.engine.gaussian.surrogate import AffineMap, Surrogate

HALF_CELLS = 8 * KNOTS_PER_UNIT


class Roots:
    """With one scale, chains in the same narrow cell of its score share a factorisation.

    That is still exact: the map only chooses coordinates, and every move is judged by the true posterior.
    """

    def __init__(self, surrogate: Surrogate, scores: HyperparameterTransform) -> None:
        self.surrogate, self.scores = surrogate, scores
        size, cells = surrogate.frame.size, 2 * HALF_CELLS * (len(scores.knots) == 1)
        self.known = np.zeros(cells, bool)
        self.table = AffineMap(np.empty((cells, size)), np.empty((cells, size, size)), np.empty(cells))

    def at(self, scores: Floats, phi: Floats, local: StudyConditional) -> AffineMap:
        if not len(self.known):
            return self.surrogate.root(local, phi)
        cells = np.minimum(np.maximum(scores[0] * KNOTS_PER_UNIT + HALF_CELLS, 0), len(self.known) - 1)
        cells = cells.astype(np.intp)
        if not self.known[cells].all():
            self._fill(cells.min(), cells.max())
        return AffineMap(*(column.take(cells, axis=0) for column in self.table))

    def _fill(self, first: int, last: int) -> None:
        cells = first + np.flatnonzero(~self.known[first : last + 1])
        phi, _ = self.scores.place((cells[None] + 0.5 - HALF_CELLS) / KNOTS_PER_UNIT)
        for part in self.surrogate.batches(len(cells)):
            root = self.surrogate.root(self.surrogate.local(phi[:, part]), phi[:, part])
            for column, values in zip(self.table, root, strict=True):
                column[cells[part]] = values
        self.known[cells] = True
