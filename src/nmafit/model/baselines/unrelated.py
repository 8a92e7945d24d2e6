"""Study baselines."""

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.engine import ScaledByHyperparameter
from nmafit.model.builder import ModelBuilder
from nmafit.model.heterogeneity.variances import baseline_arms
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.model.priors import Prior, normal

BASELINE_SD = 100
FAR = 3
FLAT = 1e6
"""The SD, in units of `ModelBuilder.unit`, of the level of a contrast study, on which its data say nothing."""


def add_unrelated_baselines(builder: ModelBuilder) -> None:
    network = builder.network
    if builder.spec.heterogeneity == "uncorrelated":
        label, level = "each study's first-listed arm", builder.design[baseline_arms(network)]
    else:
        label, level = "the average of each study's arms", study_means(builder, builder.design)
    builder.centre_within_studies(level)
    has_arms = np.array(network.kinds) != "contrast"
    mean, sd = (
        builder.prior("prior_baseline", label, vague_baseline(builder)).prior.values if has_arms.any() else (0, 1)
    )
    if builder.spec.prior_baseline:
        builder.note(*_prior_notes(builder, has_arms, mean, sd))
    builder.study_mean = ScaledByHyperparameter.of(np.where(has_arms, mean, 0))
    builder.study_sd = ScaledByHyperparameter.of(np.where(has_arms, sd, FLAT * builder.unit()))


def _prior_notes(builder: ModelBuilder, has_arms: Bools, mean: float, sd: float) -> list[str]:
    """A baseline that its prior cannot reach is made up for by the effects and tau."""
    if not has_arms.any():
        return ["Contrasts have no baselines, so --prior-baseline was not used."]
    y, variance = (study_means(builder, by_arm) for by_arm in arm_estimates(builder.network, builder.outcome))
    far = has_arms & (np.abs(y - mean) > FAR * np.sqrt(sd**2 + variance))
    if not far.any():
        return []
    return [
        f"--prior-baseline {builder.spec.prior_baseline} conflicts with these data, which can distort the effects and "
        f"tau: the baseline is over {FAR} prior SDs from the prior's mean in "
        f"{builder.network.where(far[builder.network.study])}. Widen the prior unless you mean it."
    ]


def study_means(builder: ModelBuilder, by_arm: Floats) -> Floats:
    network = builder.network
    return (np.add.reduceat(by_arm, network.first_arm).T / network.arm_counts).T


def vague_baseline(builder: ModelBuilder) -> Prior:
    """Centred on the data wherever the origin depends on a unit of measurement or of time."""
    network, outcome = builder.network, builder.outcome
    if not (outcome.has_units or outcome.kind in ("rate", "survival") or builder.offset.any()):
        return normal(0, BASELINE_SD)
    levels = study_means(builder, arm_estimates(network, outcome)[0])[np.array(network.kinds) != "contrast"]
    return normal(levels.mean(), BASELINE_SD * (max(builder.unit(), levels.std()) if outcome.has_units else 1))
