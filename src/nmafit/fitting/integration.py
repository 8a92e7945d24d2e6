"""Checks the error of integrating over covariates, and refits with more points until it is negligible."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from nmafit.engine import Likelihood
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
DRAWS = 40


def with_enough_points(fit: Fitted, refit: Callable[[Spec, Model], Fitted]) -> Fitted:
    """A refit's specification records its number of points."""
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
        replace(adjustment, integration_error=error) if part is adjustment else part for part in fit.model.parts
    )
    return replace(fit, model=replace(fit.model, notes=(*fit.model.notes, Note(note)), parts=parts))


def integration_error(fit: Fitted, other: Model) -> float:
    """The posterior SD of the change in log likelihood under the other model's points.

    To first order it moves a posterior mean by its covariance with that quantity, so by at most this many SDs.
    """
    arms, integrated = fit.posterior.arms, other.require(Adjustment).integrated
    chosen = np.linspace(0, len(arms.kept) - 1, DRAWS).astype(np.intp)
    eta, theta = arms.eta[chosen].T, fit.posterior.theta.reshape(-1, len(other.names))[arms.kept[chosen]].T
    change = np.zeros(DRAWS)
    for sign, model in ((1, other), (-1, fit.model)):
        for one in cast(tuple[Likelihood, ...], model.problem.data):
            if integrated[one.arms].any():
                for part in np.split(np.arange(DRAWS), 4):
                    change[part] += sign * one.log_density(eta[one.arms][:, part], theta[one.columns][:, part]).sum(0)
    return float(change.std(ddof=1))
