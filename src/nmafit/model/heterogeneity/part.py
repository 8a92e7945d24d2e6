"""Random effects: how far each arm may stray from its treatment's mean effect."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmafit.arrays import Ints
from nmafit.engine import ScaledByHyperparameter
from nmafit.errors import InputError
from nmafit.model.builder import ModelBuilder
from nmafit.model.heterogeneity.variances import arm_variances
from nmafit.model.part import Description, Part
from nmafit.model.priors import Prior, halfnormal
from nmafit.spec import Spec

DESCRIPTIONS = {
    "correlated": Description(
        "random effects",
        "True effects were normally distributed across studies, and the effects within a multi-arm study had a "
        "correlation of one half (NICE DSU Technical Support Document 2).",
    ),
    "uncorrelated": Description(
        "random effects without the multi-arm correlation",
        "True effects were normally distributed across studies; the correlation within multi-arm studies was not "
        "allowed for.",
    ),
    "active-arms": Description(
        "independent random effects on the active arms",
        "Each active arm had its own normally distributed true effect (Thom et al. 2015).",
    ),
}


@dataclass(frozen=True)
class RandomEffects(Part):
    taus: tuple[int, ...]
    """The elements of `phi` that are between-study SDs; the first has the most studies of the reference's part."""
    default_prior: Prior | None
    """Where one default prior serves them all."""

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        return {} if self.default_prior is None else {"prior_tau": str(self.default_prior)}


def add_heterogeneity(builder: ModelBuilder) -> None:
    spec, network = builder.spec, builder.network
    if spec.effects == "common":
        if spec.prior_tau or spec.heterogeneity != "correlated" or spec.bridge.tau_by or spec.bridge.tau_per_addition:
            builder.note("A common effect has no heterogeneity, so the options for it were not used.")
        builder.describe("common effect", "Each treatment had the same true effect in every study.")
        return
    builder.describe(*DESCRIPTIONS[spec.heterogeneity])
    scale = _add_scales(builder)
    models_baselines = spec.bridge.is_joint or spec.regression.baseline_risk
    if spec.heterogeneity == "active-arms" or models_baselines or spec.bridge.tau_per_addition:
        from nmafit.model.heterogeneity.about_control import variances_about_control

        variance = variances_about_control(builder, scale)
    else:
        variance = arm_variances(network, spec.heterogeneity)
    if not variance.any():
        raise InputError(
            "No arm has a random effect under this --heterogeneity; use --effects common.", option="heterogeneity"
        )
    builder.arm_sd = ScaledByHyperparameter(np.sqrt(variance), scale[network.study])


def _add_scales(builder: ModelBuilder) -> Ints:
    """Each study's tau: one for each part of the network, and within it for each value of --tau-by."""
    spec, labels = builder.spec, [""] * len(builder.study_subnetworks)
    if spec.bridge.tau_by is not None:
        from nmafit.model.baselines.prepare import study_labels

        labels = [f", {label}" for label in study_labels(builder.network, spec.bridge.tau_by, "--tau-by")]
        builder.describe(f"a tau for each {spec.bridge.tau_by}")
    groups = list(zip(builder.study_subnetworks.tolist(), labels, strict=True))
    scales, priors = {}, set()
    # The first is the one that stands for all where a single tau is asked for, so it has the most studies.
    for part, group in sorted(set(groups), key=lambda own: (own[0], -groups.count(own), own[1])):
        name = f"tau, part {part + 1}" if part else "tau"
        label = name if builder.outcome.has_units and not spec.prior_tau else "tau"
        prior = builder.prior("prior_tau", label, halfnormal(builder.unit(part)), for_sd=True).prior
        priors.add(prior)
        scales[part, group] = builder.add_hyperparameter("heterogeneity", name + group, prior.for_sd())
    builder.keep(RandomEffects(tuple(scales.values()), prior if len(priors) == 1 and not spec.prior_tau else None))
    return np.array([scales[group] for group in groups])
