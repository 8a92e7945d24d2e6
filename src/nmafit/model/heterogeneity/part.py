"""Random effects: how far each arm may stray from its treatment's mean effect."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nmafit.arrays import Ints
from nmafit.engine import ScaledByHyperparameter
from nmafit.errors import InputError, blaming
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

    results = "nmafit.results.families.common_effect:common_effect_results"

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        return {} if self.default_prior is None else {"prior_tau": str(self.default_prior)}


def add_heterogeneity(builder: ModelBuilder) -> None:
    """Gives each arm the SD of its random effect, unless effects are common."""
    spec, network = builder.spec, builder.network
    if spec.effects == "common":
        if spec.prior_tau or spec.heterogeneity != "correlated" or spec.bridge.tau_by or spec.bridge.tau_per_addition:
            builder.note("A common effect has no heterogeneity, so the options for it were not used.")
        builder.describe("common effect", "There was no allowance for heterogeneity between studies (a common effect).")
        return
    builder.describe(*DESCRIPTIONS[spec.heterogeneity])
    study_taus = _add_taus(builder)
    models_baselines = spec.bridge.is_joint or spec.regression.baseline_risk
    if spec.heterogeneity == "active-arms" or models_baselines or spec.bridge.tau_per_addition:
        from nmafit.model.heterogeneity.about_control import variances_about_control

        variance = variances_about_control(builder, study_taus)
    else:
        variance = arm_variances(network, spec.heterogeneity)
    if not variance.any():
        raise InputError(
            "No arm has a random effect under this --heterogeneity; use --effects common.", option="heterogeneity"
        )
    builder.arm_sd = ScaledByHyperparameter(np.sqrt(variance), study_taus[network.study])


def _add_taus(builder: ModelBuilder) -> Ints:
    """(studies,) into `phi`. Each part of the network has a tau, and within it each value of --tau-by."""
    spec, suffixes = builder.spec, [""] * len(builder.study_subnetworks)
    if (column := spec.bridge.tau_by) is not None:
        from nmafit.model.baselines.prepare import study_labels

        with blaming("tau_by"):
            suffixes = [f", {label}" for label in study_labels(builder.network, column, "--tau-by")]
        builder.describe(f"a tau for each {column}", f"Each value of {column} had its own between-study SD.")
    if len(set(builder.study_subnetworks.tolist())) > 1:
        builder.describe("", "Each connected part of the network had its own between-study SD.")
    groups = list(zip(builder.study_subnetworks.tolist(), suffixes, strict=True))
    taus, priors = {}, set()
    # The first is the one that stands for all where a single tau is asked for, so it has the most studies.
    for part, suffix in sorted(set(groups), key=lambda group: (group[0], -groups.count(group), group[1])):
        name = f"tau, part {part + 1}" if part else "tau"
        label = name if builder.outcome.has_units and not spec.prior_tau else "tau"
        prior = builder.prior("prior_tau", label, halfnormal(builder.sd_yardstick(part)), for_sd=True).prior
        priors.add(prior)
        taus[part, suffix] = builder.add_hyperparameter("heterogeneity", name + suffix, prior.for_sd(), role="tau")
    builder.keep(RandomEffects(tuple(taus.values()), prior if len(priors) == 1 and not spec.prior_tau else None))
    return np.array([taus[group] for group in groups])
