"""The surrogate for data that are not normal: Newton's method, then moment matching, at the likely scales."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.engine.gaussian.compiled import CompiledProblem
from nmafit.engine.gaussian.expectation_propagation import match_moments
from nmafit.engine.gaussian.hyperparameters import Axes, HyperparameterTransform, find_scores
from nmafit.engine.gaussian.study_effects import Locals, study_density
from nmafit.engine.gaussian.surrogate import Surrogate

MAX_ROUNDS = 4
MAX_STEPS = 40
CLOSE_ENOUGH = 0.05
"""A gain in log density below which Newton stops."""

Mode = list[Floats]
"""`theta`, the intercepts and arm effects in units of their SDs, and `eta`: all linear in one another."""


def fit_surrogate(frame: CompiledProblem) -> tuple[Surrogate, HyperparameterTransform]:
    axes = Axes(frame.problem.hyperparameters)
    surrogate = Surrogate(frame, [likelihood.start() for likelihood, _ in frame.likelihoods])
    if frame.is_coupled:  # such a start knows nothing of the coefficients, so its marginal would mislead
        surrogate = _newton(surrogate, axes.phi(axes.typical))
    scores = find_scores(axes, surrogate.log_marginal)
    for round_ in range(MAX_ROUNDS):  # the best sites depend on the scales, and the scales on the sites
        centre, reach = scores.centre, scores.x(np.full_like(scores.centre, 3))
        if frame.is_coupled or not round_:
            surrogate = _newton(surrogate, axes.phi(centre))
        surrogate = match_moments(surrogate, scores)
        scores = find_scores(axes, surrogate.log_marginal, centre)
        if np.abs(scores.whiten(np.hstack([centre, reach])) - [0, 3]).max(initial=0) < 0.4:
            break
    return surrogate, scores


def _newton(surrogate: Surrogate, phi: Floats) -> Surrogate:
    frame = surrogate.frame
    mode = _mode(surrogate, phi)
    height = _height(frame, mode, phi)
    for _ in range(MAX_STEPS):
        theta, eta = mode[0][:, 0], mode[-1][:, 0]
        sites = [likelihood.site_at(eta[arms], theta[likelihood.columns]) for likelihood, arms in frame.likelihoods]
        if not all(np.isfinite(site.weight + site.slope).all() for site in sites):
            break
        surrogate = Surrogate(frame, sites)
        goal = _mode(surrogate, phi)
        for step in 0.5 ** np.arange(20):
            trial = [old + step * (new - old) for old, new in zip(mode, goal, strict=True)]
            gain = _height(frame, trial, phi) - height
            if gain > -1e-9:
                break
        if not gain > CLOSE_ENOUGH * step:
            break
        mode, height = trial, height + gain
    return surrogate


def _mode(surrogate: Surrogate, phi: Floats) -> Mode:
    solution = surrogate.solve(phi)
    theta, (study, arm, eta) = solution.root.mean.T, solution.mode
    return [theta, study, np.zeros_like(eta) if arm is None else arm, surrogate.true_eta(eta, theta)]


def _height(frame: CompiledProblem, mode: Mode, phi: Floats) -> float:
    theta, study, arm, eta = mode
    by_study = study_density(frame, Locals(study, arm, eta), frame.log_likelihood(eta, theta))
    return float(by_study.sum() + frame.problem.log_prior(theta, phi)[0])
