"""Families in which the predictor speeds time up: `log T = spread * W - predictor`, for a standard W."""

import math
from abc import abstractmethod

import numpy as np
from scipy import special

from nmafit.arrays import Floats
from nmafit.model.outcomes.survival.distribution import Parameter, SurvivalDistribution, log_times

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Accelerated(SurvivalDistribution):
    """The methods for W take it as (nodes, chains, rows)."""

    power = 1.0
    """The log spread is this times the first element of the shape."""

    @abstractmethod
    def log_density(self, w: Floats, shape: Floats) -> Floats: ...

    @abstractmethod
    def score(self, w: Floats, shape: Floats) -> Floats:
        """The derivative of `log_density` in W."""

    @abstractmethod
    def log_survival(self, w: Floats, shape: Floats) -> Floats: ...

    def prepare(self, times: Floats) -> Floats:
        return log_times(times)

    def _precision(self, shape: Floats) -> Floats:
        """One over the spread, as (chains, 1)."""
        return np.exp(-self.power * shape[0, :, None])

    def _standard_terms(self, w: Floats, events: int, shape: Floats) -> Floats:
        """W's log density for the first `events` rows, and its log survival for the rest."""
        parts = self.log_density(w[..., :events], shape), self.log_survival(w[..., events:], shape)
        return np.concatenate(parts, axis=-1)

    def terms(self, prepared: Floats, events: int, predictor: Floats, shape: Floats) -> Floats:
        return self._standard_terms((prepared + predictor) * self._precision(shape), events, shape)

    def grad_terms(
        self, prepared: Floats, events: int, predictor: Floats, shape: Floats, terms: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        w = (prepared + predictor) * self._precision(shape)
        hazard = np.exp(self.log_density(w[..., events:], shape) - terms[..., events:])
        in_w = np.concatenate([self.score(w[..., :events], shape), -hazard], axis=-1) * weights
        in_shape = self._grad_standard(w, events, shape, terms, weights)
        in_shape[0] -= self.power * (in_w * w).sum((0, 2))
        return in_w * self._precision(shape), in_shape

    def _grad_standard(self, w: Floats, events: int, shape: Floats, terms: Floats, weights: Floats) -> Floats:
        """The gradient in the shape with W held, for a family where the shape changes W's distribution."""
        return np.zeros_like(shape)

    def shared(self, prepared: Floats, shape: Floats) -> Floats:
        return -self.power * shape[0, :, None] - prepared

    def grad_shared(self, prepared: Floats, shape: Floats, weights: Floats) -> Floats:
        in_shape = np.zeros_like(shape)
        in_shape[0] = -self.power * weights.sum()
        return in_shape


class LogNormal(Accelerated):
    """W is standard normal, so the predictor is minus the log median."""

    parameters = (Parameter("sdlog"),)

    def log_density(self, w: Floats, shape: Floats) -> Floats:
        return -0.5 * w * w - LOG_ROOT_TWO_PI

    def score(self, w: Floats, shape: Floats) -> Floats:
        return -w

    def log_survival(self, w: Floats, shape: Floats) -> Floats:
        return special.log_ndtr(-w)


class LogLogistic(Accelerated):
    """W is standard logistic, so the predictor is minus the log median. The shape is one over the spread."""

    parameters = (Parameter("shape"),)
    power = -1.0

    def log_density(self, w: Floats, shape: Floats) -> Floats:
        return w + 2 * self.log_survival(w, shape)

    def score(self, w: Floats, shape: Floats) -> Floats:
        return -np.tanh(w / 2)

    def log_survival(self, w: Floats, shape: Floats) -> Floats:
        return -np.maximum(w, 0) - np.log1p(np.exp(-np.abs(w)))


class GeneralisedGamma(Accelerated):
    """Prentice's (1974) form: `exp(Q W) / Q^2` is gamma with shape `1 / Q^2`. Q = 0 is log-normal, Q = 1 Weibull."""

    parameters: tuple[Parameter, ...] = (Parameter("sigma"), Parameter("Q", is_log=False, prior_sd=1.0))
    MIN_Q = 1e-5
    SMALL_Q = 0.01
    """Below this SciPy's incomplete gamma fails in the tails, and the saddlepoint formula errs only by Q cubed."""
    STEP = 1e-4
    """For differences in Q."""

    def skew(self, shape: Floats) -> Floats:
        """Q, as (chains, 1). At zero itself the formulas are 0 / 0."""
        q = shape[1, :, None]
        return np.where(np.abs(q) < self.MIN_Q, self.MIN_Q, q)

    def log_density(self, w: Floats, shape: Floats) -> Floats:
        q = self.skew(shape)
        scaled = np.minimum(q * w, 300)
        return (scaled - np.expm1(scaled)) / q**2 - (LOG_ROOT_TWO_PI + _stirling_error(q**-2))

    def score(self, w: Floats, shape: Floats) -> Floats:
        q = self.skew(shape)
        return -np.expm1(np.minimum(q * w, 300)) / q

    def log_survival(self, w: Floats, shape: Floats) -> Floats:
        q = self.skew(shape)
        scaled, survival = np.minimum(q * w, 300), np.ones_like(w)
        positive, negative = q[:, 0] > self.SMALL_Q, q[:, 0] < -self.SMALL_Q
        for chains, tail in ((positive, special.gammaincc), (negative, special.gammainc)):
            survival[:, chains] = tail(q[chains] ** -2, np.exp(scaled[:, chains]) / q[chains] ** 2)
        log_survival = np.log(np.maximum(survival, 1e-300))
        if (small := ~(positive | negative)).any():
            scaled, q = scaled[:, small], q[small]
            root = np.copysign(np.sqrt(2 * np.maximum(np.expm1(scaled) - scaled, 0)) / q, w[:, small])
            log_survival[:, small] = special.log_ndtr(-root - q * (1 / 3 - scaled / 36))
        if (far := survival < 1e-290).any():  # underflow: there the hazard is as good as the density's own decay
            decay = np.maximum(-self.score(w, shape)[far], 1e-300)
            log_survival[far] = self.log_density(w, shape)[far] - np.log(decay)
        return log_survival

    def _grad_standard(self, w: Floats, events: int, shape: Floats, terms: Floats, weights: Floats) -> Floats:
        """By differences: the incomplete gamma function has no closed derivative in its shape."""
        step = np.zeros_like(shape)
        step[-1] = self.STEP
        change = self._standard_terms(w, events, shape + step) - self._standard_terms(w, events, shape - step)
        return step * (change * weights).sum((0, 2)) / (2 * self.STEP**2)


class Gamma(GeneralisedGamma):
    """The case of Q equal to the spread. The predictor is minus the log mean."""

    parameters = (Parameter("shape"),)
    power = -0.5

    def skew(self, shape: Floats) -> Floats:
        return 1 / self._precision(shape)


ACCELERATED_FAMILIES = {
    "log-normal": LogNormal(),
    "log-logistic": LogLogistic(),
    "gamma": Gamma(),
    "generalised-gamma": GeneralisedGamma(),
}


def _stirling_error(a: Floats) -> Floats:
    """What Stirling's formula leaves of log Gamma(a); by its series where subtraction would cancel."""
    direct = special.gammaln(a) - (a - 0.5) * np.log(a) + a - LOG_ROOT_TWO_PI
    return np.where(a > 100, (1 - 1 / (30 * a * a)) / (12 * a), direct)
