"""Checks the error of integrating over covariates, and refits with more points until it is negligible."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.model.assemble import assemble
from nmafit.model.covariates.adjustment.part import Adjustment
from nmafit.model.model import Model
from nmafit.notices import Note
from nmafit.spec import Spec
from nmafit.spec.population import MAX_POINTS

TOLERANCE = 0.1
"""In posterior SDs, for the quantity that is worst hit."""
MORE = 4
"""The factor by which the check, and then any refit, raises the number of points."""
DRAWS, DRAWS_AT_ONCE = 40, 10


def with_enough_points(fit: Fitted, refit: Callable[[Spec, Model], Fitted]) -> Fitted:
    """The fit, or a refit with more points, with a note of its error. A refit's specification records the number."""
    adjustment = fit.model.require(Adjustment)
    if not adjustment.integrated.any() or fit.model.outcome.has_units:
        return fit
    count, is_fixed = adjustment.point_count, adjustment.options.integration_points is not None
    while True:
        other = MORE * count if MORE * count <= MAX_POINTS else count // 2
        spec = fit.spec.replace(integration_points=other)
        model = assemble(fit.network, spec)
        error = integration_error(fit, model)
        if error <= TOLERANCE or is_fixed or other < count:
            break
        fit, count = refit(spec, model), other
    note = (
        f"Aggregate arms are integrated over {count:,} points; {other:,} would move no estimate by more than about "
        f"{error:.2g} of its posterior SD."
    )
    if not error <= TOLERANCE:
        note += " That is too much to ignore" + (": raise or leave out --integration-points." if is_fixed else ".")
    parts = tuple(
        replace(part, integration_error=error) if isinstance(part, Adjustment) else part for part in fit.model.parts
    )
    return replace(fit, model=replace(fit.model, notes=(*fit.model.notes, Note(note)), parts=parts))


def integration_error(fit: Fitted, other: Model) -> float:
    """The posterior SD of the change in log likelihood under the other model's points.

    To first order it moves a posterior mean by its covariance with that quantity, so by at most this many SDs.
    """
    arms = fit.posterior.arms
    chosen = np.linspace(0, len(arms.kept) - 1, DRAWS).astype(np.intp)
    eta, theta = arms.eta[chosen].T, fit.posterior.theta.reshape(-1, len(other.names))[arms.kept[chosen]].T
    change = _log_likelihood(other, eta, theta) - _log_likelihood(fit.model, eta, theta)
    return float(change.std(ddof=1))


def _log_likelihood(model: Model, eta: Floats, theta: Floats) -> Floats:
    """(draws,): of the integrated arms, given `eta` (arms, draws) and `theta` (theta, draws)."""
    assert isinstance(model.problem.data, tuple)
    integrated, total = model.require(Adjustment).integrated, np.zeros(DRAWS)
    for likelihood in model.problem.data:
        if integrated[likelihood.arms].any():
            for draws in np.arange(DRAWS).reshape(-1, DRAWS_AT_ONCE):
                by_arm = likelihood.log_density(eta[likelihood.arms][:, draws], theta[likelihood.columns][:, draws])
                total[draws] += by_arm.sum(0)
    return total
