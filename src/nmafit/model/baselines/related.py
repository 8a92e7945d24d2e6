"""Baselines that inform one another: exchangeable across studies, or shared by all."""

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.columns.problems import counted
from nmafit.engine import FIXED, Hyperparameter, ScaledByHyperparameter
from nmafit.errors import InputError
from nmafit.model.baselines.controls import control_arms, control_name, control_note
from nmafit.model.baselines.unrelated import FLAT, vague_baseline
from nmafit.model.builder import ModelBuilder
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.model.part import Description
from nmafit.model.priors import Prior, halfnormal
from nmafit.model.yardsticks import study_means

DESCRIPTIONS = {
    "exchangeable": Description(
        "exchangeable baselines",
        "The studies' outcomes on the control were normally distributed about a common mean, so that studies without "
        "a control arm could inform the effects (Thom et al. 2015).",
    ),
    "exchangeable-trials": Description(
        "exchangeable baselines whose distribution comes from the trials alone",
        "The studies' outcomes on the control were normally distributed, so that studies without a control arm could "
        "inform the effects (Thom et al. 2015). Only randomised trials informed their mean and SD (a cut; Plummer "
        "2015).",
    ),
    "shared": Description(
        "one baseline shared by all studies",
        "All studies had the same true outcome on the control, so that those without a control arm could inform the "
        "effects.",
    ),
}
MEAN = "mean baseline"
REACH = 12
"""In prior SDs, how far from its prior mean the mean baseline is sought."""


def add_related_baselines(builder: ModelBuilder) -> None:
    """A baseline is the outcome on the control. A contrast study has none, and keeps a level of its own."""
    network, kind = builder.network, builder.spec.bridge.baseline_model
    related, controls = np.array(network.kinds) != "contrast", control_arms(builder)
    builder.centre_within_studies(study_means(builder.network, builder.design) * ~related[:, None])
    if not (controls & related[network.study]).any():
        raise InputError(
            f"{network.source}: related baselines need a control arm with its own outcome, and none informs them. "
            "Name the control treatment with --control.",
            option="control",
            source=network.source,
        )
    if kind == "exchangeable-trials":
        builder.study_mean = ScaledByHyperparameter.of(related.astype(float), _add_mean_hyperparameter(builder))
    else:
        add_mean_column(builder, related[network.study])
    spread = FIXED if kind == "shared" else add_sd_scale(builder, controls, builder.sd_yardstick())
    factor = np.where(related, float(kind != "shared"), FLAT * builder.unit())
    builder.study_sd = ScaledByHyperparameter(factor, np.where(related, spread, FIXED))
    builder.unrelated = ~related
    builder.describe(*DESCRIPTIONS[kind])
    builder.note(control_note(control_name(network, builder.spec, builder.part(AddOn))))
    if kind == "shared":
        builder.note("A shared baseline lets no study differ from another, so unanchored intervals are narrow.")


def _add_mean_hyperparameter(builder: ModelBuilder) -> int:
    """The mean baseline as an element of `phi`, which is where a cut can hold it to the trials' draws."""
    prior = mean_prior(builder)
    mean, sd = prior.values
    reach = REACH * sd + np.nanmax(np.abs(arm_estimates(builder.network, builder.outcome)[0] - mean))
    hyperparameter = Hyperparameter(prior.log_density, min(mean - reach, 0), mean + reach, mean)
    return builder.add_hyperparameter("baseline", "mean", hyperparameter)


def mean_prior(builder: ModelBuilder) -> Prior:
    """That of the mean baseline."""
    return builder.prior("prior_baseline", MEAN, vague_baseline(builder)).prior


def add_mean_column(builder: ModelBuilder, arms: Bools) -> None:
    """Adds the mean baseline to `theta`, and to the predictors of these arms."""
    mean, sd = mean_prior(builder).values
    builder.report("baseline", "mean", builder.add_columns([MEAN], 1.0 * arms[:, None], mean, sd**-2))


def add_sd_scale(builder: ModelBuilder, controls: Bools, yardstick: float) -> int:
    """Adds the SD of baselines to `phi`. They vary more than effects do, so its default prior is wider than tau's."""
    network = builder.network
    controls = controls & ~network.of_kind("contrast")
    if builder.outcome.has_units:
        yardstick = max(yardstick, arm_estimates(network, builder.outcome)[0][controls].std())
    prior = builder.prior("prior_baseline_sd", "SD of baselines", halfnormal(2 * yardstick), for_sd=True).prior
    if (count := len(set(network.study[controls].tolist()))) < 4:
        builder.note(
            f"With {counted(count, 'control arm', 'control arms')}, the SD of baselines comes largely from its prior. "
            "Consider an informative --prior-baseline-sd."
        )
    return builder.add_hyperparameter("baseline", "sd", prior.for_sd())
