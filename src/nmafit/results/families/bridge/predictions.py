"""Predicted arms against observed ones: the checks that a bridge can be given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.engine import sample
from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.batch import run_batch, task_seed
from nmafit.fitting.fitted import Fitted
from nmafit.model.assemble import assemble
from nmafit.model.baselines.controls import trial_controls
from nmafit.model.baselines.forecast import Forecast, forecast
from nmafit.model.baselines.predicted import Stages
from nmafit.model.baselines.prepare import prepared, without_bridge
from nmafit.model.evidence import single_arms
from nmafit.model.heterogeneity.about_control import additions
from nmafit.model.links import LINKS
from nmafit.model.outcomes.scale import OutcomeScale, link_offsets
from nmafit.results.untyped import summary_cells
from nmafit.spec import Spec
from nmafit.table import Table

HOLDOUT_ESS = 4000
SCALES = {"continuous": "mean", "binary": "risk", "rate": "rate"}
MEANING = "The interval is that of the arm's observed outcome, sampling error included; p is two-sided."


def against_prediction(
    network: Network, outcome: OutcomeScale, arm: int, eta: Floats, rng: Generator
) -> dict[str, Any]:
    """An arm's outcome beside those of replicate arms of its size, given draws of its true value on the link scale."""
    eta = eta + link_offsets(network, outcome)[arm]
    if outcome.kind == "continuous":
        observed = network.column("mean")[arm]
        replicates = eta + network.column("se")[arm] * rng.standard_normal(len(eta))
    elif outcome.kind == "binary":
        size = max(round(network.column("n")[arm]), 1)
        observed = network.column("events")[arm] / network.column("n")[arm]
        replicates = rng.binomial(size, np.clip(LINKS[outcome.link].inverse(eta), 0, 1)) / size
    else:
        exposure = network.column("exposure")[arm]
        observed = network.column("events")[arm] / exposure
        replicates = rng.poisson(np.exp(np.minimum(eta + np.log(exposure), 40))) / exposure
    [summary] = summary_cells(replicates[None])
    below = ((replicates < observed).mean() + (replicates <= observed).mean()) / 2
    return {
        "study": network.studies[network.study[arm]],
        "treatment": network.treatments[network.treatment[arm]],
        "observed": observed,
        "predicted": summary["median"],
        "q025": summary["q025"],
        "q975": summary["q975"],
        "p": 2 * min(below, 1 - below),
        "inside": summary["q025"] <= observed <= summary["q975"],
    }


def single_arm_check(fit: Fitted) -> Table | None:
    """Single arms whose effect the trials estimate: the fit never saw them, so it should predict them."""
    stages = fit.model.part(Stages)
    if stages is None or stages.controls.matches is not None:
        return None
    network, rng, rows = stages.network, fit.generator("single arms"), []
    phi = fit.posterior.phi.reshape(-1, len(fit.model.hyperparameter_names))
    levels, sd = phi[:, len(stages.trials.hyperparameter_names) : -1], phi[:, -1]
    variances = additions(network, fit.spec) * stages.rows.any(1)
    for arm in np.flatnonzero(single_arms(network) & ~stages.arms).tolist():
        tau = 0 if stages.taus is None else phi[:, stages.taus[network.study[arm]]]
        noise = np.sqrt(sd**2 + variances[arm] * tau**2) * rng.standard_normal(len(sd))
        eta = levels @ stages.controls.of(network.study[arm]) + fit.combine(stages.rows[[arm]]).ravel() + noise
        rows.append(against_prediction(network, fit.model.outcome, arm, eta, rng))
    notes = [
        MEANING,
        "An arm outside its interval suggests that single arms differ from trials, and that the bridge misleads.",
    ]
    title = "Single arms of connected treatments, against their prediction"
    return Table.of(title, rows, SCALES[fit.model.outcome.kind], notes) if rows else None


class Hidden(NamedTuple):
    network: Network
    arm: int
    others: Forecast
    ess: int
    seed: int


def holdout(network: Network, spec: Spec) -> Table:
    """Hides each trial's control arm in turn, and predicts it from the others."""
    spec = spec.replace(constructed_control=None, design_effects=False, prior_design_sd=None, tau_by=None)
    if spec.bridge.baseline_model not in ("shared", "matched"):
        spec = spec.replace(baseline="predicted")
    whole, _ = prepared(network, spec)
    trials = assemble(network, without_bridge(spec))
    controls = trial_controls(trials, whole, spec)
    if len(set(whole.study[controls].tolist())) < 2:
        raise InputError(
            f"{network.source}: it takes two trials with a control arm for one to predict the other.",
            source=network.source,
        )
    tasks = []
    for arm in np.flatnonzero(controls).tolist():
        others = forecast(whole, spec, trials.outcome, controls & (whole.study != whole.study[arm]), whole.study[[arm]])
        seed = task_seed(spec.seed, whole.studies[whole.study[arm]])
        tasks.append(Hidden(whole, arm, others, spec.ess or HOLDOUT_ESS, seed))
    rows = run_batch(_predict_hidden, tasks, "Hiding control arms")
    return Table.of("Each control arm, predicted from the others", rows, SCALES[trials.outcome.kind], [MEANING])


def _predict_hidden(task: Hidden) -> dict[str, Any]:
    network, model, rng = task.network, task.others.model, np.random.default_rng(task.seed)
    try:
        posterior = sample(model.problem, task.ess, rng)
    except ConvergenceError:
        return {"study": network.studies[network.study[task.arm]], "caveat": "did not converge"}
    mean = (posterior.theta @ task.others.rows[0]).ravel()
    eta = mean + posterior.phi.sum(2).ravel() * rng.standard_normal(len(mean))
    return against_prediction(network, model.outcome, task.arm, eta, rng)
