"""Ordered categories, with P(at least category c) = inverse_link(predictor - cutpoint[c]) and the first cutpoint 0.

`beta` holds the coefficients of the covariates, if there are any, and then the other cutpoints.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nmafit.arrays import Floats, Ints, batches
from nmafit.engine import OUTSIDE, Likelihood, Site
from nmafit.model.links import TINY, Link


def unreported_merged(counts: Floats) -> Floats:
    """(arms, categories, thresholds): each reported category's probability, as weights on those of reaching each
    threshold; the lowest also takes 1. A category runs up to the next threshold that its arm reports."""
    arms, categories = counts.shape
    weights, following = np.zeros((arms, categories, categories + 1)), np.full(arms, categories)
    for category in reversed(range(categories)):
        reported = np.flatnonzero(~np.isnan(counts[:, category]))
        weights[reported, category, category] = 1
        weights[reported, category, following[reported]] = -1
        following[reported] = category
    return weights[:, :, 1:-1]


class Ordered(Likelihood):
    """What counts and patient rows share: the cutpoints, and where the sampler starts."""

    def __init__(self, arms: Ints, columns: Ints, counts: Floats, weight: Floats, link: Link) -> None:
        """`counts` is (arms, categories), with NaN for a threshold that is not reported."""
        self.arms, self.columns, self.link, self.weight = arms, columns, link, weight[:, None]
        self.counts, self.reported = np.nan_to_num(counts), ~np.isnan(counts)
        self.slopes = len(columns) - (counts.shape[1] - 2)

    @abstractmethod
    def _in_order(self, eta: Floats, beta: Floats) -> Floats:
        """The log density, wherever the cutpoints rise."""

    def _cutpoints(self, beta: Floats) -> Floats:
        """(thresholds, chains)"""
        return np.concatenate([np.zeros((1, *beta.shape[1:])), beta[self.slopes :]])

    def log_density(self, eta: Floats, beta: Floats) -> Floats:
        cutpoints = self._cutpoints(beta)
        disorder = (cutpoints[:-1] - cutpoints[1:]).max(0, initial=-1)
        return np.where(disorder < 0, self.weight * self._in_order(eta, beta), OUTSIDE * (1 + disorder))

    def start(self) -> Site:
        """Holds the cutpoints near those of all arms pooled, which are in order, and the coefficients near zero."""
        pooled = self.counts.sum(0) + 1
        reached = self.link.forward(1 - np.cumsum(pooled)[:-1] / pooled.sum())
        cutpoints = reached[0] - reached
        n = self.counts.sum(1)
        risk = (n - self.counts[:, 0] + 0.5) / (n + 1)
        eta = self.link.forward(risk)
        weight = n * self.link.slope(eta) ** 2 / (risk * (1 - risk))
        beta = np.concatenate([np.zeros(self.slopes), cutpoints[1:]])
        precision = np.diag(np.where(np.arange(len(beta)) < self.slopes, n.sum(), 1e8))
        eta += cutpoints[self.reported[:, 1:].argmax(1)]
        return Site(eta, 0 * eta, weight, beta, 0 * beta, np.zeros((len(eta), len(beta))), precision)

    def site_at(self, eta: Floats, beta: Floats) -> Site:
        """As if each gap between cutpoints held one more patient, which gives it the mean and variance of its
        posterior even where it holds none. This shapes only where the sampler looks."""
        site = super().site_at(eta, beta)
        if self.slopes == len(beta):
            return site
        assert site.beta_slope is not None and site.beta_weight is not None
        gaps = np.diff(self._cutpoints(np.eye(len(beta))), axis=0)
        gaps /= (gaps @ beta)[:, None]
        return replace(site, beta_slope=site.beta_slope + gaps.sum(0), beta_weight=site.beta_weight + gaps.T @ gaps)


class OrderedArms(Ordered):
    """Counts whose probabilities are averages over each arm's integration points. Two categories make a binomial."""

    def __init__(self, arms: Ints, columns: Ints, counts: Floats, weight: Floats, link: Link, points: Floats) -> None:
        """`points` is (arms, points, coefficients); without covariates it has one point and no coefficient."""
        super().__init__(arms, columns, counts, weight, link)
        self.points, self.merge = points, unreported_merged(counts)
        self.constant = np.where(self.reported, np.arange(counts.shape[1]) == 0, 1.0)[:, :, None]
        self.saturated = self._log_likelihood_at(self.counts[:, :, None] / self.counts.sum(1)[:, None, None])

    def _log_likelihood_at(self, probabilities: Floats) -> Floats:
        """The multinomial log likelihood (arms, chains), from (arms, categories, chains)."""
        return (self.counts[:, None] @ np.log(np.maximum(probabilities, TINY)))[:, 0]

    def _predictors(self, eta: Floats, beta: Floats) -> Floats:
        """(points, arms, thresholds, chains)"""
        by_point = self.points.transpose(1, 0, 2) @ beta[: self.slopes] + eta
        return by_point[:, :, None] - self._cutpoints(beta)

    def _probabilities(self, predictors: Floats) -> Floats:
        """(arms, categories, chains), with 1 for a category that is not reported."""
        return self.constant + self.merge @ self.link.inverse(predictors).mean(0)

    def _in_order(self, eta: Floats, beta: Floats) -> Floats:
        return self._log_likelihood_at(self.fitted(eta, beta).reshape(*self.counts.shape, -1)) - self.saturated

    def gradient(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats]:
        predictors = self._predictors(eta, beta)
        ratios = (self.weight * self.counts)[:, :, None] / np.maximum(self._probabilities(predictors), TINY)
        slopes = self.link.slope(predictors) * (self.merge.transpose(0, 2, 1) @ ratios / len(predictors))
        in_slopes = np.tensordot(self.points, slopes.sum(2), ((1, 0), (0, 1)))
        by_threshold = slopes.sum(0)
        return by_threshold.sum(1), np.concatenate([in_slopes, -by_threshold.sum(0)[1:]])

    def fitted(self, eta: Floats, beta: Floats) -> Floats:
        return self._probabilities(self._predictors(eta, beta)).reshape(-1, eta.shape[1])

    def plug_in(self, fitted: Floats) -> Floats:
        return (self.weight * (self._log_likelihood_at(fitted.reshape(*self.counts.shape, 1)) - self.saturated))[:, 0]


class OrderedPatients(Ordered):
    """Each patient's own category, under a symmetric link."""

    def __init__(
        self, arms: Ints, columns: Ints, counts: Floats, weight: Floats, link: Link, y: Ints, design: Floats
    ) -> None:
        """`y` and `design` have the patients arm after arm."""
        super().__init__(arms, columns, counts, weight, link)
        sizes = counts.sum(1).round().astype(np.intp)
        self.starts, arm = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(arms)), sizes)
        # The end categories have one edge, and so need half the work. The lowest is mirrored, for precision.
        self.between = np.flatnonzero((y > 0) & (y < counts.shape[1] - 1))
        patient = np.concatenate([np.arange(len(y)), self.between])
        threshold = np.concatenate([np.maximum(y, 1), y[self.between] + 1])
        self.arm, self.sign = arm[patient], np.where(y[patient] == 0, -1.0, 1.0)[:, None]
        self.design = np.hstack([design[patient], -1.0 * (threshold[:, None] == np.arange(2, counts.shape[1]))])
        self.y, self.size = y, len(y)

    def _edges(self, eta: Floats, beta: Floats) -> Floats:
        """(edges, chains): each patient's predictor less a cutpoint, and then the upper edges of those `between`."""
        edges = self.design @ beta
        edges += eta.take(self.arm, axis=0)
        edges *= self.sign
        return edges

    def _probabilities(self, edges: Floats) -> Floats:
        """(patients, chains): of each one's own category."""
        reached = self.link.inverse(edges)
        reached[self.between] -= reached[self.size :]
        return np.maximum(reached[: self.size], TINY)

    def _in_order(self, eta: Floats, beta: Floats) -> Floats:
        return np.add.reduceat(np.log(self.fitted(eta, beta)), self.starts)

    def by_patient(self, eta: Floats, beta: Floats) -> Iterator[Floats]:
        """Each patient's unweighted log density, as blocks of (patients, chains)."""
        for block in batches(self.size, eta.shape[1]):
            y, counts = self.y[block], np.zeros_like(self.counts)
            np.add.at(counts, (self.arm[: self.size][block], y), 1)
            design = self.design[: self.size, : self.slopes][block]
            part = OrderedPatients(self.arms, self.columns, counts, self.weight[:, 0], self.link, y, design)
            yield np.log(part.fitted(eta, beta))

    def gradient(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats]:
        edges = self._edges(eta, beta)
        probabilities = self._probabilities(edges)
        slopes = self.link.slope(edges) * (self.sign * self.weight[self.arm])
        lower, upper = slopes[: self.size], slopes[self.size :]
        lower /= probabilities
        upper /= -probabilities[self.between]
        in_beta = self.design.T @ slopes
        lower[self.between] += upper
        return np.add.reduceat(lower, self.starts), in_beta

    def fitted(self, eta: Floats, beta: Floats) -> Floats:
        return self._probabilities(self._edges(eta, beta))

    def plug_in(self, fitted: Floats) -> Floats:
        return self.weight[:, 0] * np.add.reduceat(np.log(fitted), self.starts)
