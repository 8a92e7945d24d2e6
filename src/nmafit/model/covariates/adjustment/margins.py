"""The distributions that a covariate may have within a population, each set by its mean and SD."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from nmafit.arrays import Floats, Ints

GRID = special.ndtri((np.arange(512) + 0.5) / 512)
"""Equally likely normal scores."""


def _gamma(z: Floats, mean: float, sd: float) -> Floats:
    return special.gammaincinv((mean / sd) ** 2, special.ndtr(z)) * sd**2 / mean


def _lognormal(z: Floats, mean: float, sd: float) -> Floats:
    variance = np.log1p((sd / mean) ** 2)
    return mean * np.exp(np.sqrt(variance) * z - variance / 2)


def _beta(z: Floats, mean: float, sd: float) -> Floats:
    size = mean * (1 - mean) / sd**2 - 1
    return special.betaincinv(mean * size, (1 - mean) * size, special.ndtr(z))


def _logitnormal(z: Floats, mean: float, sd: float) -> Floats:
    """Its moments have no closed form, so they are matched by Newton's method."""
    location_scale = np.array([special.logit(mean), sd / (mean * (1 - mean))])
    basis = np.array([np.ones_like(GRID), GRID])
    for _ in range(50):
        x = special.expit(location_scale @ basis)
        slopes = np.array([x * (1 - x), 2 * x * x * (1 - x)]) @ basis.T / len(GRID)
        step = np.linalg.lstsq(slopes, [mean - x.mean(), mean**2 + sd**2 - (x * x).mean()])[0]
        location_scale += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return special.expit(location_scale[0] + abs(location_scale[1]) * z)


class MarginalDistribution(NamedTuple):
    at_score: Callable[[Floats, float, float], Floats]
    """The value at a normal score, given the mean and SD."""
    positive: bool = False
    bounded: bool = False


FAMILIES = {
    "normal": MarginalDistribution(lambda z, mean, sd: mean + sd * z),
    "gamma": MarginalDistribution(_gamma, positive=True),
    "lognormal": MarginalDistribution(_lognormal, positive=True),
    "beta": MarginalDistribution(_beta, positive=True, bounded=True),
    "logitnormal": MarginalDistribution(_logitnormal, positive=True, bounded=True),
    "bernoulli": MarginalDistribution(lambda z, mean, sd: 1.0 * (z > -special.ndtri(mean))),
}


class Margin(NamedTuple):
    """One covariate's distribution, by its name in `FAMILIES`."""

    family: str
    whole: float = 1.0
    """The upper limit of a bounded family: 1, or 100 for a percentage."""

    def allows(self, mean: float, sd: float) -> bool:
        """Whether some member of the family has these moments."""
        family = FAMILIES[self.family]
        if sd == 0 or not family.positive:
            return True
        return mean > 0 and not (family.bounded and sd**2 >= mean * (self.whole - mean))

    def at_score(self, z: Floats, mean: float, sd: float) -> Floats:
        """The quantiles at the normal scores `z`, of the member with these moments."""
        if sd == 0:
            return np.full(len(z), mean)
        return self.whole * FAMILIES[self.family].at_score(z, mean / self.whole, sd / self.whole)


def closest_margin(values: Floats, study: Ints, means: Floats, sds: Floats) -> Margin:
    """The family whose quantiles are nearest each study's patients, among those that can take every arm's moments.

    `values` and `study` are by patient; `means` and `sds` are by arm.
    """
    candidates = [Margin("normal")]
    if len(values) and values.min() >= 0:
        candidates += [Margin("gamma"), Margin("lognormal")]
        if values.max() <= 1:
            candidates.append(Margin("beta"))
    samples = [values[study == index] for index in np.unique(study)]
    moments = [*zip(means, np.nan_to_num(sds), strict=True), *((sample.mean(), sample.std()) for sample in samples)]
    scores = GRID[8::16]
    quantiles = [np.quantile(sample, special.ndtr(scores)) for sample in samples]

    def distance(margin: Margin) -> float:
        return sum(
            len(sample) * ((margin.at_score(scores, sample.mean(), sample.std()) - observed) ** 2).sum()
            for sample, observed in zip(samples, quantiles, strict=True)
        )

    possible = [margin for margin in candidates if all(margin.allows(mean, sd) for mean, sd in moments)]
    return min(possible, key=distance)
