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


def variances_about_control(builder: ModelBuilder, scale: Ints) -> Floats:
    """Each arm's own variance, in units of its study's tau squared."""
    network, spec = builder.network, builder.spec
    active = ~control_arms(builder)
    whole = active * additions(network, spec)
    if spec.bridge.tau_per_addition:
        builder.describe("variance in proportion to the treatments added")
    if spec.heterogeneity == "active-arms":
        return whole
    if spec.heterogeneity == "uncorrelated":
        own = arm_variances(network, spec.heterogeneity)
        return own * np.where(network.arm_counts[network.study] == 1, whole, np.maximum(whole, 1))
    # Any two effects against the control share half of tau squared. An unrelated baseline absorbs that half,
    # but a related one is the control's own outcome, and the half needs a parameter of its own.
    # So is the baseline on which effects are regressed.
    regressed = spec.regression.baseline_risk & (network.by_study(~active) > 0)
    related = (spec.bridge.is_joint | regressed) & ~network.of_kind("contrast")
    sharing = related & active & (network.by_study(active) > 1)
    for own_scale in np.unique(scale[network.study[sharing]]).tolist():
        studies = np.unique(network.study[sharing & (scale[network.study] == own_scale)])
        design = np.sqrt(0.5) * (sharing[:, None] & (network.study[:, None] == studies))
        builder.add_exchangeable([f"shared effect[{network.studies[study]}]" for study in studies], design, own_scale)
    return np.where(related, whole - 0.5 * sharing, np.abs(whole - 0.5))
