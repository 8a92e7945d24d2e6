"""What is saved beside the draws so that a model which is put together again can be shown to be the same one."""

from typing import Any

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.engine import FIXED, Normal
from nmafit.fitting.fitted import Fitted
from nmafit.model.model import Model

PINNED_DRAWS = 4
MAX_CHECKED_DRAWS, BATCHES = 2000, 20
MAX_STANDARD_ERRORS, MIN_DISCREPANCY = 8.0, 0.1
"""Wide, since deviances are skewed and a sound file must never be refused."""


def distinct_priors(model: Model) -> list[tuple[str, tuple[float, ...]]]:
    return sorted({(used.prior.family, tuple(map(float, used.prior.values))) for used in model.priors})


def reported_draws(fit: Fitted) -> dict[str, Floats]:
    """(chains, draws) of each effect and parameter, estimable or not: these pin down what `theta` and `phi` mean."""
    effects = {f"d[{name}]": draws for name, draws in zip(fit.model.effect_names, fit.effect_draws, strict=True)}
    parameters = {f"{quantity.group}[{quantity.name}]": fit.draws_of(quantity) for quantity in fit.model.quantities}
    return effects | parameters


def first_deviances(fit: Fitted) -> list[list[float | None]]:
    """(draws, arms) at the first few kept draws. These pin down the likelihood, its link and the arms in use."""
    deviances = _arm_deviances(fit, np.arange(min(PINNED_DRAWS, len(fit.posterior.arms.kept))))
    return [[value if np.isfinite(value) else None for value in row] for row in deviances.tolist()]


def is_same(now: Any, then: Any) -> bool:
    """Up to the rounding that differs between machines."""
    now, then = np.asarray(now, float), np.asarray(then, float)
    finite = then[np.isfinite(then)]
    spread = finite.std() if finite.size else 0.0
    return now.shape == then.shape and np.allclose(now, then, 1e-5, 1e-6 * spread, equal_nan=True)


def arms_unlike_their_deviance(fit: Fitted) -> Ints:
    """The arms whose data, at the saved draws, do not give the mean deviance that was saved.

    The saved mean is over all draws and this one over a sample, so only a difference beyond Monte Carlo error shows.
    That error comes from the means of consecutive batches, which allows for autocorrelation.
    """
    arms = fit.posterior.arms
    chosen = np.arange(0, len(arms.kept), -(-len(arms.kept) // MAX_CHECKED_DRAWS))
    if len(chosen) < 2 * BATCHES:
        return np.empty(0, np.intp)
    batches = [_arm_deviances(fit, batch) for batch in np.array_split(chosen, BATCHES)]
    deviances, batch_means = np.concatenate(batches), np.array([batch.mean(0) for batch in batches])
    error = np.maximum(batch_means.std(0, ddof=1) / np.sqrt(BATCHES), deviances.std(0) / np.sqrt(len(chosen)))
    discrepancy = np.abs(deviances.mean(0) - arms.mean_deviance)
    # An impossible outcome has no finite deviance, and fails this comparison too.
    return np.flatnonzero(~(discrepancy <= MAX_STANDARD_ERRORS * error + MIN_DISCREPANCY))


def _arm_deviances(fit: Fitted, chosen: Ints) -> Floats:
    """(chosen, arms): each arm's deviance, as the engine counts it, at these of the kept draws."""
    problem, posterior = fit.model.problem, fit.posterior
    chain, draw = np.divmod(posterior.arms.kept[chosen], posterior.theta.shape[1])
    theta, phi, eta = posterior.theta[chain, draw].T, posterior.phi[chain, draw].T, posterior.arms.eta[chosen].T
    deviances = np.zeros_like(eta)
    with np.errstate(all="ignore"):
        if isinstance(problem.data, Normal):
            sd = problem.data.sd.at(phi)
            deviances += ((problem.data.y[:, None] - eta) / sd) ** 2
            is_estimated = problem.data.sd.scale != FIXED
            deviances[is_estimated] += np.log(2 * np.pi * sd[is_estimated] ** 2)
        else:
            for likelihood in problem.data:
                log_density = likelihood.log_density(eta[likelihood.arms], theta[likelihood.columns])
                deviances[likelihood.arms] -= 2 * log_density
        for penalty in problem.penalties:
            if penalty.arm is not None:  # the spread of patient rows about their arm's mean
                sd = phi[penalty.scale]
                deviances[penalty.arm] += penalty.squares(theta) / sd**2 + penalty.count * np.log(2 * np.pi * sd**2)
    return deviances.T
