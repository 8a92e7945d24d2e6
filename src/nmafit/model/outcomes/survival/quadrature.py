"""Gauss quadrature for a sample: a few weighted nodes that have the sample's own moments."""

import numpy as np

from nmafit.arrays import Floats


class GaussRule:
    """`nodes` and `weights` that sum any polynomial of degree below `2 * count` exactly, along the last axis.

    The nodes are the eigenvalues of the recurrence of the sample's orthonormal polynomials (Golub and Welsch 1969).
    `values` is (..., size), and `weights` (size,). Where the sample has fewer than `count` distinct values, the
    spare nodes have no weight, or repeat others.
    """

    def __init__(self, values: Floats, weights: Floats, count: int) -> None:
        count, self.roots = min(count, len(weights)), np.sqrt(weights / weights.sum())
        mean = (values @ self.roots**2)[..., None]
        centred = values - mean
        jacobi = np.zeros((*values.shape[:-1], count, count))
        self.polynomials = polynomials = np.empty((count, *values.shape))
        polynomials[0] = self.roots
        for degree, current in enumerate(polynomials):
            following = centred * current
            jacobi[..., degree, degree] = centre = np.vecdot(following, current)
            if degree + 1 < count:
                following -= centre[..., None] * current
                if degree:
                    following -= jacobi[..., degree, degree - 1, None] * polynomials[degree - 1]
                jacobi[..., degree + 1, degree] = length = np.sqrt(np.vecdot(following, following))
                np.multiply(following, 1 / np.maximum(length, 1e-150)[..., None], out=polynomials[degree + 1])
        # A wild proposal must come out as NaN, and not stop the solver for every chain.
        nodes, self.vectors = np.linalg.eigh(np.where(np.isfinite(jacobi), jacobi, 0))
        self.nodes, self.weights = mean + nodes, weights.sum() * self.vectors[..., 0, :] ** 2

    def interpolate(self, by_node: Floats) -> Floats:
        """Given a smooth function times the weight at each node (..., count), the same at each value (..., size)."""
        first = self.vectors[..., 0, :]
        series = self.vectors @ (by_node / np.where(first == 0, 1, first))[..., None]
        return (np.moveaxis(self.polynomials, 0, -1) @ series)[..., 0] * self.roots
