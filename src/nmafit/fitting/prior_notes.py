"""Notes on priors that shape a fit more than their user may know, as one meant for other units does."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.engine import Hyperparameter, Posterior
from nmafit.errors import listing
from nmafit.model.model import Model
from nmafit.model.outcomes.scale import arm_estimates, difference_errors
from nmafit.model.priors import distribution
from nmafit.spec import Spec

PILED_SHARE = 0.02
"""Of the draws, in the last twentieth of a bounded prior's range."""
FAR_TAIL = 0.975
MAX_PULL = 0.25
"""How far a prior may move an effect, in posterior SDs, or what share of its precision it may give."""
REMEDY = "Widen the prior unless you mean it."


def prior_notes(spec: Spec, model: Model, posterior: Posterior) -> list[str]:
    notes = _effect_notes(spec, model, posterior.theta) if spec.prior_effect else []
    for index, (name, scale) in enumerate(zip(model.hyperparameter_names, model.problem.hyperparameters, strict=True)):
        draws = posterior.phi[:, :, index]
        notes += _bound_notes(name, scale, draws) or _tail_notes(spec, model, index, draws)
    return notes


def _effect_notes(spec: Spec, model: Model, theta: Floats) -> list[str]:
    """To first order, a normal prior moves the mean by the posterior covariance times its own gradient."""
    anchors = model.anchors()
    rows = model.effect_rows - model.effect_rows[anchors] * (anchors >= 0)[:, None]
    theta, used = theta.reshape(-1, theta.shape[2]), model.effect_rows.any(0)
    precision = model.problem.prior_precision * np.outer(used, used)
    leverage = rows @ np.atleast_2d(np.cov(theta.T))
    variance = (leverage * rows).sum(1)
    pull = np.abs(leverage @ precision @ (theta.mean(0) - model.problem.prior_mean))
    shaped = (pull**2 > MAX_PULL**2 * variance) | ((leverage @ precision * leverage).sum(1) > MAX_PULL * variance)
    shaped &= [not caveats for caveats in model.caveats_of(rows)]  # any other has a note of its own
    if not shaped.any():
        return []
    return [
        f"--prior-effect {spec.prior_effect} is not vague for these data: it shapes the "
        f"{model.outcome.measure.name} of "
        f"{listing(np.array(model.effect_names)[shaped])}. {REMEDY}"
    ]


def _bound_notes(name: str, scale: Hyperparameter, draws: Floats) -> list[str]:
    edge = (scale.upper - scale.lower) / 20
    bounds = {scale.upper: draws > scale.upper - edge}
    if scale.lower > 1e-6 * scale.typical:
        bounds[scale.lower] = draws < scale.lower + edge
    return [
        f"The posterior of {name} piles up against its prior's bound of {bound:g}, so that bound shapes the results. "
        + REMEDY
        for bound, near in bounds.items()
        if near.mean() > PILED_SHARE
    ]


def _tail_notes(spec: Spec, model: Model, index: int, draws: Floats) -> list[str]:
    name, scale, arm_sd = model.hyperparameter_names[index], model.problem.hyperparameters[index], model.problem.arm_sd
    if not scale.positive:
        return []
    grid, mass = distribution(scale)
    limit = np.interp(FAR_TAIL, mass, grid)
    if (draws > limit).mean() > 0.5:
        return [
            f"The data put {name} above {limit:.3g}, where its prior has only {1 - FAR_TAIL:.1%} of its weight, so "
            "the prior may hold it down and make intervals too narrow. Check for an outlying study, and try a wider "
            "prior."
        ]
    if not (spec.prior_tau and model.outcome.has_units and arm_sd and (arms := arm_sd.scale == index).any()):
        return []
    # The data cannot pull on a prior that is far too narrow, so its posterior shows no conflict.
    network = model.network
    errors = difference_errors(network, arm_estimates(network, model.outcome)[1])[arms[network.first_arm]]
    if not limit < (typical := np.sort(errors)[len(errors) // 2]) / 2:
        return []
    return [
        f"--prior-tau {spec.prior_tau} keeps {name} below about {limit:.3g}, while a study's standard error is about "
        f"{typical:.3g}: in these units that is nearly a common effect. {REMEDY}"
    ]
