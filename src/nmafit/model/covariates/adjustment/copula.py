"""Integration points for a population: Sobol points through a Gaussian copula (Phillippo et al. 2020)."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy import special

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.errors import InputError, unknown
from nmafit.model.covariates.adjustment.covariates import Covariates, Moments
from nmafit.model.covariates.adjustment.margins import FAMILIES, GRID, Margin, closest_margin
from nmafit.model.covariates.adjustment.sobol import sobol_cells
from nmafit.model.covariates.values import stated_number
from nmafit.spec.population import Population

ORDERS = np.arange(1, 17)
"""Of the Hermite series that ties a correlation of normal scores to that of the covariates."""


@dataclass(frozen=True, eq=False)
class Copula:
    """The covariates' joint distribution, up to each population's means and SDs."""

    margins: tuple[Margin, ...]
    correlation: Floats
    """(covariates, covariates): of the covariates themselves."""
    root: Floats
    """The Cholesky factor of the correlation of their normal scores."""

    def points(self, population: Moments, count: int) -> Floats:
        """(count, covariates), equally weighted.

        Each column is stretched to the stated mean and SD, which removes most of the integration error. A binary
        covariate's values may so differ a little from 0 and 1.
        """
        scores = self.root @ _sobol_scores(len(self.margins), count).T
        by_covariate = zip(self.margins, scores, population.mean, population.sd, strict=True)
        points = np.column_stack([margin.at_score(z, mean, sd) for margin, z, mean, sd in by_covariate])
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
    """Margins and correlations follow the patient rows, except where options state them."""
    if (count := options.integration_points) and count.bit_count() > 1:
        raise InputError(
            f"--integration-points must be a power of two, such as {1 << count.bit_length()}.",
            option="integration_points",
        )
    margins, correlation = _margins(network, covariates, options), _correlation(covariates, options)
    everyone = covariates.pooled(np.ones(len(network), bool))
    return Copula(margins, correlation, _score_root(margins, everyone, correlation))


def _correlation(covariates: Covariates, options: Population) -> Floats:
    """(covariates, covariates): the correlations within arms of patient rows, with any that were stated instead."""
    correlation = _within_arm_correlation(covariates)
    for pair, text in options.correlations.items():
        value = stated_number("correlations", pair, text)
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
    return correlation


def _margins(network: Network, covariates: Covariates, options: Population) -> tuple[Margin, ...]:
    given = {covariates.index(name, "--margins"): family for name, family in options.margins.items()}
    margins = []
    for index in range(len(covariates.names)):
        values, means, sds = covariates.values[:, index], covariates.means[:, index], covariates.sds[:, index]
        if index in given:
            margins.append(_stated_margin(network, covariates, index, given[index]))
        elif covariates.binary[index]:
            margins.append(Margin("bernoulli"))
        else:
            margins.append(closest_margin(values, network.study[covariates.arm], means, sds))
    return tuple(margins)


def _stated_margin(network: Network, covariates: Covariates, index: int, text: str) -> Margin:
    """The family that --margins names for one covariate, if it can have every arm's mean and SD."""
    name, means, sds = covariates.names[index], covariates.means[:, index], np.nan_to_num(covariates.sds[:, index])
    family = text.lower().replace("-", "")
    if family not in FAMILIES:
        raise unknown("--margins distribution", text, FAMILIES, "margins")
    if (family == "bernoulli") != covariates.binary[index]:
        raise InputError(
            f"--margins {name}={family}: a covariate is bernoulli if, and only if, it is 0 or 1.", option="margins"
        )
    is_percentage = FAMILIES[family].bounded and means.max() > 1
    margin = Margin(family, 100.0 if is_percentage else 1.0)
    impossible = np.array([not margin.allows(mean, sd) for mean, sd in zip(means, sds, strict=True)])
    if impossible.any():
        raise network.error(impossible, f"no {family} distribution has this mean and SD of {name}.", option="margins")
    return margin


def _within_arm_correlation(covariates: Covariates) -> Floats:
    away = covariates.values - covariates.means[covariates.arm]
    away /= np.where(away.any(0), np.linalg.norm(away, axis=0), 1)
    correlation = away.T @ away
    np.fill_diagonal(correlation, 1)
    return correlation


def _score_root(margins: tuple[Margin, ...], population: Moments, correlation: Floats) -> Floats:
    """Skewed and binary margins weaken a correlation, so the scores need a stronger one (Mehler's formula)."""
    by_covariate = zip(margins, population.mean, population.sd, strict=True)
    values = np.array([margin.at_score(GRID, mean, sd) for margin, mean, sd in by_covariate])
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
    # Pairs that were solved one by one may not make a positive definite matrix.
    sizes, vectors = np.linalg.eigh(scores)
    root = np.linalg.cholesky((vectors * np.maximum(sizes, 1e-6)) @ vectors.T)
    return root / np.linalg.norm(root, axis=1, keepdims=True)
