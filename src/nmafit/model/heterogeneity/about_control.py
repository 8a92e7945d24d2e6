"""Random effects that are measured from a study's control arm, whether or not it has one."""

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.network import Network
from nmafit.data.regimens import Therapies
from nmafit.model.baselines.controls import control_arms
from nmafit.model.builder import ModelBuilder
from nmafit.model.heterogeneity.variances import arm_variances
from nmafit.spec import Spec


def additions(network: Network, spec: Spec) -> Floats:
    """The variance of each active arm's effect, in units of tau squared."""
    if not spec.bridge.tau_per_addition:
        return np.ones(len(network))
    return np.array([max(len(step.added), 1.0) for step in Therapies(network, spec.bridge.control).steps(network)])


def variances_about_control(builder: ModelBuilder, study_taus: Ints) -> Floats:
    """(arms,): each arm's own variance, in units of its study's tau squared. `study_taus` index `phi`."""
    network, spec = builder.network, builder.spec
    active = ~control_arms(builder)
    against_control = active * additions(network, spec)
    if spec.bridge.tau_per_addition:
        builder.describe(
            "variance in proportion to the treatments added",
            "The variance of an arm's random effect was in proportion to the number of therapies that it added.",
        )
    if spec.heterogeneity == "active-arms":
        return against_control
    if spec.heterogeneity == "uncorrelated":
        return arm_variances(network, spec.heterogeneity) * np.where(
            network.arm_counts[network.study] == 1, against_control, np.maximum(against_control, 1)
        )
    # Any two effects against the control share half of tau squared. An unrelated baseline absorbs that half,
    # but a related one is the control's own outcome, and the half needs a parameter of its own.
    # So is the baseline on which effects are regressed.
    regressed = spec.regression.baseline_risk & (network.by_study(~active) > 0)
    related = (spec.bridge.is_joint | regressed) & ~network.of_kind("contrast")
    sharing = related & active & (network.by_study(active) > 1)
    for tau in np.unique(study_taus[network.study[sharing]]).tolist():
        studies = np.unique(network.study[sharing & (study_taus[network.study] == tau)])
        design = np.sqrt(0.5) * (sharing[:, None] & (network.study[:, None] == studies))
        builder.add_exchangeable([f"shared effect[{network.studies[study]}]" for study in studies], design, tau)
    return np.where(related, against_control - 0.5 * sharing, np.abs(against_control - 0.5))
