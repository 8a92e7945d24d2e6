"""Weights that give patient rows a target's covariates (Signorovitch et al. 2010)."""

import numpy as np

from nmafit.analyses.effects.indirect.estimates import NoEstimate
from nmafit.arrays import Floats
from nmafit.model.covariates.adjustment.covariates import Moments

NO_OVERLAP = "no weights give these patients the target's covariates"


def matching_weights(values: Floats, target: Moments) -> Floats:
    """(patients,), with a mean of 1, by the method of moments. `values` is (patients, covariates).

    They match each of the target's means, and each of its SDs that is not NaN.
    """
    deviations, has_sd = values - target.mean, ~np.isnan(target.sd)
    moments = np.hstack([deviations, deviations[:, has_sd] ** 2 - target.sd[has_sd] ** 2])
    moments /= np.where(moments.any(0), np.sqrt((moments**2).mean(0)), 1)
    exponent = np.zeros(len(values))
    for _ in range(100):  # Newton's method on the sum of the weights, which is convex
        weights = np.exp(exponent - exponent.max())
        weights /= weights.sum()
        gap = weights @ moments
        if np.abs(gap).max() < 1e-9:
            return weights * len(weights)
        step = -moments @ np.linalg.lstsq(moments.T @ (weights[:, None] * moments), gap)[0]
        while weights @ np.exp(np.minimum(step, 700)) > 1 + 1e-12:
            step /= 2
        exponent += step
    raise NoEstimate(NO_OVERLAP)


def effective_size(weights: Floats) -> float:
    """The number of unweighted patients whose mean would be as precise."""
    return float(weights.sum() ** 2 / max(weights @ weights, 1e-300))
