"""Families whose hazard is a baseline hazard times the exponential of the predictor."""

from abc import abstractmethod

import numpy as np

from nmafit.arrays import Floats
from nmafit.model.outcomes.survival.distribution import Parameter, SurvivalDistribution, log_times


class Proportional(SurvivalDistribution):
    """`shared` is the log baseline hazard."""

    @abstractmethod
    def cumulative(self, prepared: Floats, shape: Floats) -> Floats:
        """The cumulative baseline hazard, (chains, rows)."""

    @abstractmethod
    def grad_cumulative(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        """The gradient of the sum of `weights * cumulative` in the shape."""

    def terms(self, prepared: Floats, events: int, predictor: Floats, shape: Floats) -> Floats:
        terms = np.exp(predictor) * -self.cumulative(prepared, shape)
        terms[..., :events] += predictor[..., :events]
        return terms

    def grad_terms(
        self, prepared: Floats, events: int, predictor: Floats, shape: Floats, terms: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        in_predictor = np.exp(predictor)
        in_predictor *= weights
        in_shape = self.grad_cumulative(prepared, shape, -in_predictor.sum(0))
        in_predictor *= -self.cumulative(prepared, shape)
        in_predictor[..., :events] += weights[..., :events]
        return in_predictor, in_shape


class Exponential(Proportional):
    """A baseline hazard of 1, and no shape: the predictor is the log hazard."""

    def prepare(self, times: Floats) -> Floats:
        return times

    def cumulative(self, prepared: Floats, shape: Floats) -> Floats:
        return prepared[None]

    def grad_cumulative(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        return np.zeros_like(shape)

    def shared(self, prepared: Floats, shape: Floats) -> Floats:
        return np.zeros((shape.shape[1], len(prepared)))

    def grad_shared(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        return np.zeros_like(shape)


class Weibull(Proportional):
    """The cumulative hazard is `unit * (t / unit)^shape`: the predictor is the log mean hazard up to `unit`."""

    parameters = (Parameter("shape"),)

    def __init__(self, unit: float) -> None:
        self.unit = unit

    def prepare(self, times: Floats) -> Floats:
        return log_times(times / self.unit)

    def cumulative(self, prepared: Floats, shape: Floats) -> Floats:
        return self.unit * np.exp(np.exp(shape.T) * prepared)

    def grad_cumulative(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        return np.exp(shape) * ((weights * self.cumulative(prepared, shape)) @ prepared)

    def shared(self, prepared: Floats, shape: Floats) -> Floats:
        return shape.T + np.expm1(shape.T) * prepared

    def grad_shared(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        return weights.sum() + np.exp(shape) * (prepared @ weights)


class Gompertz(Proportional):
    """The hazard is `exp(shape * (t / unit - 1))`, and may fall: the predictor is the log hazard at `unit`."""

    parameters = (Parameter("shape", is_log=False, prior_sd=5.0),)

    def __init__(self, unit: float) -> None:
        self.unit = unit

    def prepare(self, times: Floats) -> Floats:
        return times / self.unit

    def cumulative(self, prepared: Floats, shape: Floats) -> Floats:
        slope = np.where(shape == 0, 1e-100, shape).T
        return self.unit * np.exp(-slope) / slope * np.expm1(slope * prepared)

    def grad_cumulative(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        growth = shape.T * prepared
        # Where in (0, t) the hazard's mass is centred, as a share of t. The closed form cancels near no growth.
        small = np.abs(growth) < 1e-3
        safe = np.where(small, 1, growth)
        centre = np.where(small, 0.5 + growth / 12, -1 / np.expm1(-safe) - 1 / safe)
        return (weights * self.cumulative(prepared, shape) * (centre * prepared - 1)).sum(1)[None]

    def shared(self, prepared: Floats, shape: Floats) -> Floats:
        return shape.T * (prepared - 1)

    def grad_shared(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        return np.full_like(shape, (prepared - 1) @ weights)

    def natural(self, index: int, values: Floats) -> Floats:
        return values / self.unit
