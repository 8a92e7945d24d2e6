"""Regression of effects on each study's true control outcome (NICE TSD 3), not on its noisy observed one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.engine import FIXED, Hyperparameter, ScaledByHyperparameter
from nmafit.errors import InputError
from nmafit.model.baselines.controls import control_arms
from nmafit.model.builder import ModelBuilder
from nmafit.model.covariates.covariate import BASELINE_RISK, finite, stated_for, with_values
from nmafit.model.covariates.interactions import Groups, interaction_groups
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.heterogeneity.variances import baseline_arms
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.model.part import Part
from nmafit.model.priors import normal
from nmafit.spec import Spec

SLOPE_SD = 2.5
"""By default. The slope has no units: at -1 a treatment gives the same outcome whatever the baseline."""
REACH = 8
"""In prior SDs, how far from its prior mean a slope is sought."""


@dataclass(frozen=True, eq=False)
class BaselineRisk(Part):
    control: str
    centre: float
    """The control's outcome, on the link scale, at which effects are reported."""
    slopes: Floats
    """Each treatment's slope against the control, as a row over `phi`."""

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        return {"at": with_values(spec.regression.at, {BASELINE_RISK: self.centre}, spec.regression.centre)}


def add_baseline_risk(builder: ModelBuilder) -> None:
    """Comes after the baselines: each intercept becomes the control arm's predictor less the centre."""
    network, groups, controls = builder.network, interaction_groups(builder), control_arms(builder)
    controlled = network.by_study(controls) > 0
    _check(builder, groups, controls, controlled)
    centre = _centre(builder, controls)
    anchor = np.zeros((len(network.studies), len(builder.names)))
    anchor[network.study[controls]] = builder.design[controls]
    builder.centre_within_studies(anchor)
    builder.offset = builder.offset + centre * controlled
    builder.study_mean = ScaledByHyperparameter.of(builder.study_mean.factor - centre * controlled[network.first_arm])
    builder.priors = [
        used._replace(parameter="each study's control arm") if "each study's" in used.parameter else used
        for used in builder.priors
    ]
    prior = builder.prior("prior_slope", f"each slope on the {BASELINE_RISK}", normal(0, SLOPE_SD)).prior
    mean, sd = prior.values
    # Data can outweigh a narrow prior, so the range never shrinks with it.
    reach = abs(mean) + REACH * max(sd, SLOPE_SD)
    scale = np.full(len(network), FIXED)
    for name, arms in zip(groups.names, groups.arms.T > 0, strict=True):
        slope = Hyperparameter(prior.log_density, -reach, reach, mean)
        scale[arms] = builder.add_hyperparameter("slopes", f"{BASELINE_RISK}:{name}", slope)
    builder.loading = ScaledByHyperparameter(groups.arms.sum(1) * controlled, scale)
    slopes = np.zeros((len(network.treatments), len(builder.hyperparameters)))
    slopes[network.treatment[scale != FIXED], scale[scale != FIXED]] = 1
    builder.keep(BaselineRisk(groups.control, centre, slopes))
    at = f"{BASELINE_RISK} = {centre:.6g}" + f" on the {builder.outcome.link} scale" * (
        builder.outcome.link != "identity"
    )
    builder.describe(f"regression on the {BASELINE_RISK}")
    builder.note(
        f"Effects depend on the true outcome under {groups.control}, and are given at {at}. "
        "--at baseline-risk=VALUE chooses another."
    )


def _centre(builder: ModelBuilder, controls: Bools) -> float:
    options = builder.spec.regression
    texts = {text for given in (options.at, options.centre) if (text := stated_for(BASELINE_RISK, given)) is not None}
    if not texts:
        return float(arm_estimates(builder.network, builder.outcome)[0][controls].mean())
    if len(texts) > 1 or (centre := finite(texts.pop())) is None:
        raise InputError(
            "--at and --centre take one number between them for baseline-risk, on the link scale.", option="at"
        )
    return centre


def _check(builder: ModelBuilder, groups: Groups, controls: Bools, controlled: Bools) -> None:
    network, spec = builder.network, builder.spec
    kind = builder.outcome.kind
    studies = [len(set(network.study[(arms > 0) & controlled].tolist())) for arms in groups.arms.T]
    effects = [len(set(network.treatment[(arms > 0) & controlled].tolist())) for arms in groups.arms.T]
    few = [name for name, count, least in zip(groups.names, studies, effects, strict=True) if count <= least]
    first_is_control = controls[baseline_arms(network)][controlled[network.first_arm]].all()
    refusals = {
        f"needs each arm's own outcome, and {network.source} has contrasts": "contrast" in network.kinds,
        f"takes binary, count and continuous outcomes, not {kind} ones": kind in ("ordered", "survival"),
        "needs unrelated baselines and observed control arms": spec.bridge.is_used,
        "needs one effect for each treatment: no `terms` or `background`": builder.part(AddOn) is not None,
        "cannot be combined with population adjustment": bool(spec.population.adjust),
        "takes --interactions shared, class or independent": groups.kind == "exchangeable",
        f"with a slope for each class or treatment needs a {groups.control} arm in every study: give "
        "--interactions shared": len(groups.names) > 1 and not controlled.all(),
        f"needs a treatment that several studies compare with {groups.control}, or it has no slope for "
        f"{', '.join(few)}; --interactions and --control change this": bool(few),
        f"with --heterogeneity uncorrelated needs {groups.control} listed first in its studies": (
            spec.heterogeneity == "uncorrelated" and spec.effects == "random" and not first_is_control
        ),
    }
    for refusal, applies in refusals.items():
        if applies:
            raise InputError(f"--baseline-risk {refusal}.", option="baseline_risk")
