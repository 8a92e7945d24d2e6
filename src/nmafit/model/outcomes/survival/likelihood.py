"""The likelihood of the survival times in arms that share one shape."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints, batches
from nmafit.engine import Likelihood, Site
from nmafit.model.builder import Linear
from nmafit.model.outcomes.survival.covariates import (
    NO_COVARIATES,
    Covariates,
    IntegratedCovariates,
    KnownCovariates,
    RowPredictors,
)
from nmafit.model.outcomes.survival.distribution import SurvivalDistribution
from nmafit.model.outcomes.survival.records import Records, condense

TINY = 1e-300


class _Terms(NamedTuple):
    """The family's `terms` at each row's three times, and the log likelihood that they make: (nodes, chains, rows)."""

    predictors: RowPredictors
    at_time: Floats
    at_entry: Floats | None
    at_end: Floats | None
    total: Floats


class SurvivalTimes(Likelihood):
    """Rows are held in the order: events, right-censored times, intervals.

    Where covariates are known only by their distribution, a patient's likelihood is averaged over its points
    (Phillippo et al. 2024). That distribution is of those who entered, so late entry is conditioned on inside the
    average. `shape` gives the family's shape from `theta`; `beta` is the slopes, and then the columns of `shape`.
    """

    def __init__(
        self,
        arms: Ints,
        records: Records,
        family: SurvivalDistribution,
        shape: Linear,
        covariates: Covariates = NO_COVARIATES,
        condensed: bool = True,
    ) -> None:
        self.given = records, shape, covariates
        self.arms, self.family, self.shape_weights = arms, family, shape.weights
        self.columns = np.concatenate([covariates.columns, shape.columns])
        self.slopes = len(covariates.columns)
        records = records._replace(arm=np.searchsorted(arms, records.arm))
        self._count_events(records)
        exact = records.take(records.is_exact).merged()
        self.at_events, self.events_by_arm = family.prepare(exact.time), self._by_arm(exact)
        self.event_weights = exact.weight
        if condensed and covariates.patients is None:
            records = condense(records, family)
        self.order = order = np.lexsort((records.is_interval, ~records.is_exact))
        records = records.take(order)
        self.events, self.first_interval = int(records.is_exact.sum()), int((~records.is_interval).sum())
        self.weights, self.rows_by_arm = records.weight, self._by_arm(records)
        self.at_time = family.prepare(records.time)
        self.at_entry = family.prepare(records.entry) if records.entry.any() else None
        self.at_end = family.prepare(records.end[self.first_interval :]) if records.is_interval.any() else None
        in_arm = np.eye(len(arms))[:, records.arm]
        self.design: KnownCovariates | IntegratedCovariates
        if covariates.points is not None:
            self.design = IntegratedCovariates(in_arm, covariates.points)
        else:
            self.design = KnownCovariates(in_arm, None if covariates.patients is None else covariates.patients[order])

    def _by_arm(self, records: Records) -> Floats:
        """(arms, rows): each row's weight, in its own arm."""
        return (records.arm == np.arange(len(self.arms))[:, None]) * records.weight

    def _count_events(self, records: Records) -> None:
        """For starting values only, so each arm gets half an event more."""
        by_arm = self._by_arm(records)
        self.smoothed_events = by_arm @ records.has_event + 0.5 * records.weight.min()
        self.exposure = by_arm @ (records.exit - records.entry)

    def _terms(self, eta: Floats, beta: Floats, shape: Floats) -> _Terms:
        """`shape` is (parameters, chains)."""
        predictors = self.design.transform(eta, beta[: self.slopes])
        predictor = predictors.predictor
        total = at_time = self.family.terms(self.at_time, self.events, predictor, shape)
        at_entry = at_end = None
        if self.at_entry is not None:
            at_entry = self.family.terms(self.at_entry, 0, predictor, shape)
            total = total - at_entry
        if self.at_end is not None:
            last = np.s_[..., self.first_interval :]
            at_end = self.family.terms(self.at_end, 0, predictor[last], shape)
            total = total.copy()
            total[last] += np.log(_share_ending(at_time[last], at_end))
        return _Terms(
            predictors,
            at_time,
            at_entry,
            at_end,
            total if predictors.log_shares is None else total + predictors.log_shares,
        )

    def _by_row(self, eta: Floats, beta: Floats, shape: Floats) -> Floats:
        """(chains, rows), without the family's `shared` part."""
        total = self._terms(eta, beta, shape).total
        if len(total) == 1:
            return total[0]
        top = total.max(0)
        total -= top
        return top + np.log(np.exp(total, out=total).sum(0))

    def log_density(self, eta: Floats, beta: Floats) -> Floats:
        shape = self.shape_weights @ beta[self.slopes :]
        by_row = self._by_row(eta, beta, shape)
        return self.rows_by_arm @ by_row.T + self.events_by_arm @ self.family.shared(self.at_events, shape).T

    def by_patient(self, eta: Floats, beta: Floats) -> Iterator[Floats]:
        """Each patient's unweighted log density, as blocks of (patients, chains) in the order that they were given."""
        records, shape, covariates = self.given
        shapes = self.shape_weights @ beta[self.slopes :]
        for block in batches(len(records.time), eta.shape[1]):
            patients = records.take(np.arange(len(records.time))[block])
            block_covariates = (
                covariates if covariates.patients is None else replace(covariates, patients=covariates.patients[block])
            )
            part = SurvivalTimes(self.arms, patients, self.family, shape, block_covariates, condensed=False)
            density = np.empty((len(patients.time), eta.shape[1]))
            for chains in batches(eta.shape[1], 10 * len(patients.time)):
                density[part.order, chains] = part._by_row(eta[:, chains], beta[:, chains], shapes[:, chains]).T
            density[patients.is_exact] += self.family.shared(
                self.family.prepare(patients.time[patients.is_exact]), shapes
            ).T
            yield density

    def gradient(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats]:
        in_eta, in_slopes, in_shape = self._gradients(eta, beta)
        return in_eta, np.concatenate([in_slopes, self.shape_weights.T @ in_shape])

    def _gradients(self, eta: Floats, beta: Floats) -> tuple[Floats, Floats, Floats]:
        """In `eta`, in the slopes and in the shape."""
        family, shape = self.family, self.shape_weights @ beta[self.slopes :]
        predictors, at_time, at_entry, at_end, total = self._terms(eta, beta, shape)
        predictor, weights = predictors.predictor, self.weights
        if len(total) > 1:  # each node counts by its share of the row's likelihood
            weights = total - total.max(0)
            np.exp(weights, out=weights)
            weights *= self.weights / weights.sum(0)
        in_predictor, in_shape = family.grad_terms(self.at_time, self.events, predictor, shape, at_time, weights)
        # Late entry and intervals add further log survival terms: their rows, times, values and weights.
        further: list[tuple[Any, Floats, Floats, Floats]] = []
        if self.at_entry is not None and at_entry is not None:
            further.append((..., self.at_entry, at_entry, -weights))
        if self.at_end is not None and at_end is not None:
            last = np.s_[..., self.first_interval :]
            odds = weights[last] * np.exp(at_end - at_time[last]) / _share_ending(at_time[last], at_end)
            further += [(last, self.at_time[last], at_time[last], odds), (last, self.at_end, at_end, -odds)]
        for rows, prepared, terms, row_weights in further:
            more_in_predictor, more_in_shape = family.grad_terms(
                prepared, 0, predictor[rows], shape, terms, row_weights
            )
            in_predictor[rows] += more_in_predictor
            in_shape += more_in_shape
        in_shape += family.grad_shared(self.at_events, shape, self.event_weights)
        return *self.design.grad_transform(predictors, in_predictor), in_shape

    def site_at(self, eta: Floats, beta: Floats) -> Site:
        site = super().site_at(eta, beta)
        if site.beta_weight is None:
            return site
        more = self.family.more_curvature(self._gradients(eta[:, None], beta[:, None])[2][:, 0])
        site.beta_weight[self.slopes :, self.slopes :] += (self.shape_weights.T * more) @ self.shape_weights
        return site

    def start(self) -> Site:
        """Level at a constant hazard, with the curvature that the parameters have there."""
        site = self.site_at(np.log(self.smoothed_events / self.exposure), np.zeros(len(self.columns)))
        level = replace(site, slope=0 * site.slope, weight=np.maximum(site.weight, self.smoothed_events))
        return level if site.beta is None else replace(level, beta_slope=0 * site.beta)


def _share_ending(log_survival_at_start: Floats, log_survival_at_end: Floats) -> Floats:
    """Of those who reach an interval, the share who have the event within it."""
    return np.maximum(-np.expm1(log_survival_at_end - log_survival_at_start), TINY)
