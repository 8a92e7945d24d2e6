"""Fits in stages, where the later data must not inform the earlier estimates."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.engine import MAX_RHAT, Posterior, Progress, bulk_ess_and_rhat, sample
from nmafit.errors import ConvergenceError
from nmafit.model.assemble import assemble
from nmafit.model.baselines.controls import control_name
from nmafit.model.baselines.predicted import Stages
from nmafit.model.baselines.prepare import leaving_out
from nmafit.model.baselines.related import MEAN
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.evidence import trial_arms
from nmafit.model.model import Model
from nmafit.spec import Spec

CONTROL_ESS = (1.2, 2.2, 4.0)
"""Of the control arms' model in the first attempts, in multiples of the target."""
MAX_ATTEMPTS = 24


def sample_in_stages(
    network: Network, spec: Spec, model: Model, ess: int, rng: Generator, progress: Progress
) -> Posterior:
    if spec.bridge.predicts:
        return _sample_predicted(spec, model.require(Stages), ess, rng, progress)
    from nmafit.engine.staged import Cut

    # Defaults follow the data, so the first stage is told the priors that are printed.
    priors = {used.parameter: str(used.prior) for used in model.priors}
    first = leaving_out(network, spec, ~trial_arms(network)).replace(
        baseline="exchangeable", prior_baseline=priors[MEAN], prior_baseline_sd=priors["SD of baselines"]
    )
    if control := control_name(model.network, spec, model.part(AddOn)):
        first = first.replace(control=control, reference=model.reference)
    trials = assemble(network, first)
    mean, sd = trials.names.index(MEAN), trials.hyperparameter_names.index("baseline sd")
    held = [model.hyperparameter_names.index(name) for name in ("baseline mean", "baseline sd")]
    cut = partial(Cut, trials.problem, lambda theta, phi: np.stack([theta[mean], phi[sd]]), held)
    return sample(model.problem, ess, rng, progress, cut)


def _sample_predicted(spec: Spec, stages: Stages, ess: int, rng: Generator, progress: Progress) -> Posterior:
    """The trials come first and have the generator to themselves, so their draws are those of a plain fit."""
    trials = sample(stages.trials.problem, ess, rng, progress)
    # With the trials' draws fixed, a shortfall is met by more draws of the control arms' model, to thin from.
    # What then remains is noise in the measured ESS, so the best attempt stands: each stage has met the target.
    best = None
    for attempt in range(MAX_ATTEMPTS):
        if attempt < len(CONTROL_ESS):
            controls = sample(stages.controls.model.problem, int(ess * CONTROL_ESS[attempt]), rng)
        joined = _joined(spec, stages, trials, controls, rng)
        if joined.worst_rhat <= MAX_RHAT and (best is None or joined.least_ess > best.least_ess):
            best = joined
            if best.least_ess >= ess:
                break
    if best is None:
        raise ConvergenceError(f"The bridge did not converge: R-hat is {joined.worst_rhat:.3f}. Try a larger --ess.")
    return best


def _joined(spec: Spec, stages: Stages, trials: Posterior, controls: Posterior, rng: Generator) -> Posterior:
    """Pairs each of the trials' draws with one of the control arms' model, and draws the bridge given both."""
    theta, phi = (_flat(draws) for draws in (trials.theta, trials.phi))
    count = controls.theta[..., 0].size
    spaced = (np.linspace(0, count - 1, theta.shape[1]).astype(int) + rng.integers(count)) % count
    levels, sd = _flat(controls.theta)[:, spaced], _flat(controls.phi)[:, spaced]
    if stages.links:
        theta = _bridged(spec, stages, theta, phi, levels, sd.sum(0), rng)
    if stages.controls.matches is None:
        phi = np.concatenate([phi, levels, sd])
    theta, phi = (draws.reshape(len(draws), *trials.theta.shape[:2]) for draws in (theta, phi))
    moved = np.tensordot(stages.trials.effect_rows[(stages.trials.effect_rows @ stages.directions).any(1)], theta, 1)
    new = np.concatenate([moved, phi[trials.phi.shape[2] :]])
    sizes, rhats = bulk_ess_and_rhat(new) if len(new) else (np.empty(0), np.empty(0))
    return replace(
        trials,
        theta=_stored_like(trials.theta, theta),
        phi=_stored_like(trials.phi, phi),
        least_ess=float(sizes.min(initial=trials.least_ess)),
        worst_rhat=float(rhats.max(initial=trials.worst_rhat)),
    )


def _flat(draws: Floats) -> Floats:
    """From (chains, draws, parameters) to (parameters, draws), chain after chain."""
    return draws.reshape(draws.shape[0] * draws.shape[1], -1).T


def _stored_like(model: Floats, draws: Floats) -> Floats:
    """The same order in memory gives the same sums to the last digit."""
    stored = np.empty_like(model, shape=(*model.shape[:2], len(draws)))
    stored[...] = draws.transpose(1, 2, 0)
    return stored


def _bridged(
    spec: Spec, stages: Stages, theta: Floats, phi: Floats, levels: Floats, sd: Floats, rng: Generator
) -> Floats:
    """Each draw of the trials' `theta`, with its unseen directions drawn afresh given one forecast."""
    from nmafit.engine.staged import draws_given

    assert stages.links
    studies = np.unique(stages.network.study[stages.arms])
    means = stages.controls.of(studies) @ levels
    known = theta - stages.directions @ theta[stages.pivots]
    offset = stages.rows[stages.arms] @ known + means[stages.links.network.study]
    tau = np.zeros_like(means) if stages.taus is None else phi[stages.taus[studies]]
    shared = 0.5 * tau**2 * (spec.heterogeneity == "correlated")
    scales = np.concatenate([np.sqrt(sd**2 + shared), tau])
    return known + stages.directions @ draws_given(stages.links.problem, scales, offset, rng)
