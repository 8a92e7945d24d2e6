"""Predicted arms against observed ones, which is how a bridge can be checked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.errors import in_full
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.stages import flat_draws
from nmafit.model.baselines.predicted import Stages
from nmafit.model.evidence import single_arms
from nmafit.model.heterogeneity.about_control import additions
from nmafit.model.links import LINKS
from nmafit.model.outcomes.scale import OutcomeScale, link_offsets
from nmafit.notices import Finding
from nmafit.results.estimate import Estimate, summarise
from nmafit.results.families import PartResults
from nmafit.table import Table

UNLIKE_TRIALS = "single_arms_unlike_trials"
LEVEL = 0.05
MAX_LOG_COUNT = 40
MEANING = "The interval is that of the arm's observed outcome, sampling error included; p is two-sided."


class Prediction(NamedTuple):
    """One arm's mean, risk or rate, beside that of replicate arms of its size."""

    study: str
    treatment: str
    observed: float
    predicted: Estimate
    p: float
    """The two-sided mid-p-value."""

    @property
    def is_inside(self) -> bool:
        return self.predicted.q025 <= self.observed <= self.predicted.q975

    def row(self) -> dict[str, Any]:
        return {
            "study": self.study,
            "treatment": self.treatment,
            "observed": self.observed,
            "predicted": self.predicted.median,
            "q025": self.predicted.q025,
            "q975": self.predicted.q975,
            "p": self.p,
            "inside": self.is_inside,
        }


def against_prediction(network: Network, outcome: OutcomeScale, arm: int, eta: Floats, rng: Generator) -> Prediction:
    """`eta` (draws,) is the arm's predicted true outcome, on the link scale."""
    eta = eta + link_offsets(network, outcome)[arm]
    if outcome.family.natural_scale == "mean":
        observed = network.column("mean")[arm]
        replicates = eta + network.column("se")[arm] * rng.standard_normal(len(eta))
    elif outcome.family.natural_scale == "risk":
        size = max(round(network.column("n")[arm]), 1)
        observed = network.column("events")[arm] / network.column("n")[arm]
        replicates = rng.binomial(size, np.clip(LINKS[outcome.link].inverse(eta), 0, 1)) / size
    else:
        exposure = network.column("exposure")[arm]
        observed = network.column("events")[arm] / exposure
        replicates = rng.poisson(np.exp(np.minimum(eta + np.log(exposure), MAX_LOG_COUNT))) / exposure
    [predicted] = summarise(replicates[None])
    below = float((replicates < observed).mean() + (replicates <= observed).mean()) / 2
    study, treatment = network.studies[network.study[arm]], network.treatments[network.treatment[arm]]
    return Prediction(study, treatment, float(observed), predicted, 2 * min(below, 1 - below))


def beyond_chance(predictions: Sequence[Prediction]) -> list[str]:
    """The studies that miss their prediction at the 5% level, with Bonferroni's allowance for their number."""
    return [prediction.study for prediction in predictions if prediction.p < LEVEL / len(predictions)]


def single_arm_results(fit: Fitted) -> PartResults:
    """Single arms whose effect the trials estimate: the fit never saw them, so it should predict them."""
    predictions = _predict_single_arms(fit)
    if not predictions:
        return PartResults({})
    table = Table.of(
        "Single arms of connected treatments, against their prediction",
        (prediction.row() for prediction in predictions),
        str(fit.model.outcome.family.natural_scale),
        [MEANING, "About one arm in 20 lies outside its interval by chance."],
    )
    findings = []
    if missed := beyond_chance(predictions):
        text = (
            f"The trials fail to predict the single arm of {in_full(missed)}, by more than chance "
            "explains. That suggests that single-arm studies differ from the trials, and that the bridge misleads."
        )
        findings.append(Finding(text, UNLIKE_TRIALS))
    return PartResults({"single_arm_check": table}, tuple(findings))


def _predict_single_arms(fit: Fitted) -> list[Prediction]:
    """Each single arm that the bridge does not use, against what the trials predict for a new study of it."""
    stages = fit.model.part(Stages)
    if stages is None or stages.controls.matches is not None:
        return []
    network, rng, predictions = stages.network, fit.generator("single arms"), []
    draws = stages.split(flat_draws(fit.posterior.theta), flat_draws(fit.posterior.phi))
    [baseline_sd] = draws.baseline_sd
    variances = additions(network, fit.spec) * stages.rows.any(1)
    for arm in np.flatnonzero(single_arms(network) & ~stages.arms).tolist():
        tau = 0 if stages.taus is None else draws.phi[stages.taus[network.study[arm]]]
        noise = np.sqrt(baseline_sd**2 + variances[arm] * tau**2) * rng.standard_normal(len(baseline_sd))
        eta = stages.controls.of(network.study[arm]) @ draws.levels + stages.rows[arm] @ draws.theta + noise
        predictions.append(against_prediction(network, fit.model.outcome, arm, eta, rng))
    return predictions
