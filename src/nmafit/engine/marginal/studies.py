"""Each study's likelihood with its baseline and random effects integrated out."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from nmafit.arrays import Floats, batches, logsumexp
from nmafit.engine.gaussian.surrogate import Surrogate
from nmafit.engine.marginal.linearised import surrogate_of
from nmafit.engine.problem import FIXED, Problem

NODES = 5
"""Of Gauss-Hermite quadrature, for the baseline and for each arm's random effect."""


def study_log_densities(problem: Problem, theta: Floats, phi: Floats) -> Floats:
    """(studies, draws): each study's log likelihood given `theta` and the scales alone.

    Given the baseline the arms are independent, so the integral is two nested sums. Nodes follow the surrogate,
    and for normal data one is exact. A vague baseline is given a flat prior's density of 1.
    """
    surrogate = surrogate_of(problem)
    frame, tree = surrogate.frame, surrogate.frame.tree
    nodes, weights = hermegauss(1 if frame.normal else NODES)
    rule = list(zip(nodes, np.log(weights / weights.sum()) + nodes**2 / 2, strict=True))
    found = []
    for part in batches(theta.shape[1], 20 * frame.arms):
        at, scales = theta[:, part], phi[:, part]
        local, fixed, by_baseline = surrogate.local(scales), surrogate.design.forward @ at, []
        for z_study, outer_weight in rule:
            by_arm = []
            for z_arm, inner_weight in [(0.0, 0.0)] if local.arm_spread is None else rule:
                held = local.place(fixed, z_study, z_arm)
                with np.errstate(all="ignore"):
                    density = _log_likelihood(surrogate, held.eta, at, scales) + inner_weight
                by_arm.append(np.fmax(density if held.arm is None else density - held.arm**2 / 2, -1e300))
            by_baseline.append(tree.total(logsumexp(by_arm)) - held.study**2 / 2 + outer_weight)
        total = logsumexp(by_baseline) + np.log(local.study_spread)
        found.append(total if local.arm_spread is None else total + tree.total(np.log(local.arm_spread)))
    vague = frame.study_sd.scale == FIXED
    flat = np.log(np.where(vague, np.sqrt(2 * np.pi) * frame.study_sd.factor, 1))
    return (np.hstack(found) + flat[:, None])[tree.study_position]


def _log_likelihood(surrogate: Surrogate, eta: Floats, theta: Floats, phi: Floats) -> Floats:
    frame = surrogate.frame
    if frame.normal:
        return -0.5 * ((frame.normal.y[:, None] - eta) / frame.normal.sd.at(phi)) ** 2
    return frame.log_likelihood(surrogate.true_eta(eta, theta), theta)
