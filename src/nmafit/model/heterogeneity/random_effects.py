"""Random effects: how far each arm may stray from its treatment's mean effect."""

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.network import Network
from nmafit.engine import ScaledByHyperparameter
from nmafit.errors import InputError
from nmafit.model.builder import ModelBuilder
from nmafit.model.evidence import single_arms
from nmafit.model.priors import halfnormal

DESCRIPTIONS = {
    "correlated": "random effects",
    "uncorrelated": "random effects without the multi-arm correlation",
    "active-arms": "independent random effects on the active arms",
}


def add_heterogeneity(builder: ModelBuilder) -> None:
    spec, network = builder.spec, builder.network
    if spec.bridge:
        from nmafit.model.heterogeneity.designs import shape_effects

        shape_effects(builder)
    if spec.effects == "common":
        if spec.prior_tau or spec.heterogeneity != "correlated" or spec.bridge.tau_by or spec.bridge.tau_per_addition:
            builder.notes.append("A common effect has no heterogeneity, so the options for it were not used.")
        builder.description.append("common effect")
        return
    builder.description.append(DESCRIPTIONS[spec.heterogeneity])
    scale = _add_scales(builder)
    models_baselines = spec.bridge.is_joint or spec.regression.baseline_risk
    if spec.heterogeneity == "active-arms" or models_baselines or spec.bridge.tau_per_addition:
        from nmafit.model.heterogeneity.about_control import variances_about_control

        variance = variances_about_control(builder, scale)
    else:
        variance = arm_variances(network, spec.heterogeneity)
    if not variance.any():
        raise InputError("No arm has a random effect under this --heterogeneity; use --effects common.")
    builder.arm_sd = ScaledByHyperparameter(np.sqrt(variance), scale[network.study])


def arm_variances(network: Network, heterogeneity: str) -> Floats:
    """In units of tau squared, where only differences within a study count."""
    if heterogeneity == "correlated":
        # Half the variance on every arm gives each contrast tau^2, and any two a correlation of a half.
        return np.full(len(network), 0.5)
    variance = np.ones(len(network))
    variance[baseline_arms(network)] = 0
    return variance + single_arms(network)


def _add_scales(builder: ModelBuilder) -> Ints:
    """Each study's tau: one for each part of the network, and within it for each value of --tau-by."""
    spec, labels = builder.spec, [""] * len(builder.study_parts)
    if spec.bridge.tau_by is not None:
        from nmafit.model.baselines.prepare import study_labels

        labels = [f", {label}" for label in study_labels(builder.network, spec.bridge.tau_by, "--tau-by")]
        builder.description.append(f"a tau for each {spec.bridge.tau_by}")
    groups = list(zip(builder.study_parts.tolist(), labels, strict=True))
    scales = {}
    # The first is the one that stands for all where a single tau is asked for, so it has the most studies.
    for part, group in sorted(set(groups), key=lambda own: (own[0], -groups.count(own), own[1])):
        name = f"tau, part {part + 1}" if part else "tau"
        label = name if builder.outcome.has_units and not spec.prior_tau else "tau"
        prior = builder.prior("prior_tau", label, halfnormal(builder.unit(part)), for_sd=True).prior
        scales[part, group] = builder.add_hyperparameter("heterogeneity", name + group, prior.for_sd())
    return np.array([scales[group] for group in groups])


def baseline_arms(network: Network) -> Ints:
    """Each study's first-listed arm or, for contrasts, the arm that they are measured from."""
    arms = network.first_arm.copy()
    stated = np.flatnonzero(network.of_kind("contrast") & np.isnan(network.column("diff")))
    arms[network.study[stated]] = stated
    return arms
