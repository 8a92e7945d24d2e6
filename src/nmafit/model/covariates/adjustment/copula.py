"""Integration points for a population: Sobol points through a Gaussian copula (Phillippo et al. 2020)."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy import special

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.errors import InputError, unknown
from nmafit.model.covariates.adjustment.covariates import Covariates, Moments, stated_number
from nmafit.model.covariates.adjustment.margins import FAMILIES, GRID, Margin, closest_margin
from nmafit.model.covariates.adjustment.sobol import sobol_cells
from nmafit.spec.population import Population

ORDERS = np.arange(1, 17)
"""Of the Hermite series that ties a correlation of normal scores to that of the covariates."""


@dataclass(frozen=True, eq=False)
class Copula:
    margins: tuple[Margin, ...]
    correlation: Floats
    """Of the covariates themselves."""
    root: Floats
    """Of the correlation of their normal scores."""

    def points(self, population: Moments, count: int) -> Floats:
        """(count, covariates). Each column is then stretched to the stated mean and SD, which removes most of the
        integration error; a binary covariate's values may so differ a little from 0 and 1."""
        scores = self.root @ _sobol_scores(len(self.margins), count).T
        points = np.column_stack(
            [margin.at_score(*own) for margin, *own in zip(self.margins, scores, *population, strict=True)]
        )
        spread = np.where(np.ptp(points, axis=0) > 0, points.std(0), np.inf)
        return population.mean + (points - points.mean(0)) * population.sd / spread


@cache
def _sobol_scores(dimensions: int, count: int) -> Floats:
    """The middles of the points' cells, after a digital shift that moves the first point out of its corner.

    The points are part of the model, so the shift does not change with the user's seed.
    """
    shift = (np.random.default_rng(1).random(dimensions) * count).astype(np.intp)
    return special.ndtri(((sobol_cells(dimensions, count.bit_length() - 1) ^ shift) + 0.5) / count)


def find_copula(network: Network, covariates: Covariates, options: Population) -> Copula:
    if (count := options.integration_points) and count & (count - 1):
        raise InputError(
            f"--integration-points must be a power of two, such as {1 << count.bit_length()}.",
            option="integration_points",
        )
    margins = _margins(network, covariates, options)
    correlation = _within_arm_correlation(covariates)
    for pair, text in options.correlations.items():
        value = stated_number("--correlations", pair, text)
        places = [covariates.index(name.strip(), "--correlations") for name in pair.split(":")]
        if len(places) != 2 or places[0] == places[1] or not abs(value) < 1:
            raise InputError(
                f"--correlations takes FIRST:SECOND=VALUE, between -1 and 1, not {pair}={value:g}.",
                option="correlations",
            )
        correlation[places, places[::-1]] = value
    if options.correlations and np.linalg.eigvalsh(correlation)[0] < -1e-9:
        raise InputError(
            "--correlations contradict one another, or the patient rows' other correlations.", option="correlations"
        )
    everyone = covariates.pooled(np.ones(len(network), bool))
    return Copula(margins, correlation, _score_root(margins, everyone, correlation))


def _margins(network: Network, covariates: Covariates, options: Population) -> tuple[Margin, ...]:
    given = {covariates.index(name, "--margins"): family for name, family in options.margins.items()}
    margins = []
    for index, name in enumerate(covariates.names):
        values, means, sds = covariates.values[:, index], covariates.means[:, index], covariates.sds[:, index]
        if index in given:
            family = given[index].lower().replace("-", "")
            if family not in FAMILIES:
                raise unknown("--margins distribution", given[index], FAMILIES)
            if (family == "bernoulli") != covariates.binary[index]:
                raise InputError(
                    f"--margins {name}={family}: bernoulli is for covariates of 0 or 1, and they for it.",
                    option="margins",
                )
            margin = Margin(family, 100.0 if FAMILIES[family].bounded and means.max() > 1 else 1.0)
            wrong = ~np.array([margin.allows(*pair) for pair in zip(means, np.nan_to_num(sds), strict=True)])
            if wrong.any():
                raise network.error(wrong, f"no {family} distribution has this mean and SD of {name}.")
        elif covariates.binary[index]:
            margin = Margin("bernoulli")
        else:
            margin = closest_margin(values, network.study[covariates.arm], means, sds)
        margins.append(margin)
    return tuple(margins)


def _within_arm_correlation(covariates: Covariates) -> Floats:
    away = covariates.values - covariates.means[covariates.arm]
    away /= np.where(away.any(0), np.linalg.norm(away, axis=0), 1)
    correlation = away.T @ away
    np.fill_diagonal(correlation, 1)
    return correlation


def _score_root(margins: tuple[Margin, ...], population: Moments, correlation: Floats) -> Floats:
    """Skewed and binary margins weaken a correlation, so the scores need a stronger one (Mehler's formula)."""
    values = np.array([margin.at_score(GRID, *own) for margin, *own in zip(margins, *population, strict=True)])
    values -= values.mean(1, keepdims=True)
    # Orthonormal on the grid itself, since the polynomials' weight lies largely beyond it.
    basis = np.linalg.qr(np.polynomial.hermite_e.hermevander(GRID, ORDERS[-1])).Q[:, 1:]
    series = values @ basis / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    trials = np.linspace(-0.99, 0.99, 199)
    powers = trials[:, None] ** ORDERS
    scores = np.eye(len(margins))
    for first, second in combinations(range(len(margins)), 2):
        reached = np.maximum.accumulate(powers @ (series[first] * series[second]) + 1e-9 * trials)
        scores[first, second] = scores[second, first] = np.interp(correlation[first, second], reached, trials)
    sizes, vectors = np.linalg.eigh(scores)
    root = np.linalg.cholesky((vectors * np.maximum(sizes, 1e-6)) @ vectors.T)
    return root / np.linalg.norm(root, axis=1, keepdims=True)
