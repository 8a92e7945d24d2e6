"""Study baselines that say nothing of one another, so that only comparisons within studies count."""

from statistics import NormalDist

import numpy as np

from nmafit.arrays import Bools
from nmafit.engine import ScaledByHyperparameter
from nmafit.model.builder import ModelBuilder
from nmafit.model.heterogeneity.variances import baseline_arms
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.model.priors import Prior, normal
from nmafit.model.yardsticks import study_means

BASELINE_SD = 100
FAR = 3
"""In prior SDs, the least distance at which a baseline conflicts with its prior."""
PRIOR_CONFLICT = "baseline_prior_conflict"
FLAT = 1e6
"""The SD, in units of `ModelBuilder.unit`, of the level of a contrast study, on which its data say nothing."""


def add_unrelated_baselines(builder: ModelBuilder) -> None:
    """Centres each study's arms, so that its baseline's prior favours no treatment and no order of rows."""
    network = builder.network
    if builder.spec.heterogeneity == "uncorrelated":
        label, level = "each study's first-listed arm", builder.design[baseline_arms(network)]
    else:
        label, level = "the average of each study's arms", study_means(builder.network, builder.design)
    builder.centre_within_studies(level)
    has_arms = np.array(network.kinds) != "contrast"
    mean, sd = 0.0, 1.0
    if has_arms.any():
        mean, sd = builder.prior("prior_baseline", label, vague_baseline(builder)).prior.values
    if builder.spec.prior_baseline:
        _note_prior_conflict(builder, has_arms, mean, sd)
    if builder.spec.bridge.baseline or not builder.spec.regression.baseline_risk:  # else that part relates them
        builder.describe("", "Each comparative study had a baseline of its own, unrelated to any other's.")
    builder.study_mean = ScaledByHyperparameter.of(np.where(has_arms, mean, 0))
    builder.study_sd = ScaledByHyperparameter.of(np.where(has_arms, sd, FLAT * builder.unit()))


def _note_prior_conflict(builder: ModelBuilder, has_arms: Bools, mean: float, sd: float) -> None:
    """A baseline that its prior cannot reach is made up for by the effects and tau."""
    if not has_arms.any():
        builder.note("Contrasts have no baselines, so --prior-baseline was not used.")
        return
    y, variance = (study_means(builder.network, by_arm) for by_arm in arm_estimates(builder.network, builder.outcome))
    # Among many studies, some lie far out by chance: this is Bonferroni's limit at the 1% level.
    limit = max(FAR, -NormalDist().inv_cdf(0.005 / has_arms.sum()))
    far = has_arms & (np.abs(y - mean) > limit * np.sqrt(sd**2 + variance))
    if far.any():
        builder.note(
            f"--prior-baseline {builder.spec.prior_baseline} conflicts with these data, which can distort the effects "
            f"and tau: the baseline is over {limit:.2g} prior SDs from the prior's mean in "
            f"{builder.network.where(far[builder.network.study])}. Widen the prior unless you mean it.",
            code=PRIOR_CONFLICT,
        )


def vague_baseline(builder: ModelBuilder) -> Prior:
    """Centred on the data wherever the origin depends on a unit of measurement or of time."""
    network, outcome = builder.network, builder.outcome
    if not (outcome.has_units or outcome.family.natural_scale in ("rate", "time") or builder.offset.any()):
        return normal(0, BASELINE_SD)
    levels = study_means(builder.network, arm_estimates(network, outcome)[0])[np.array(network.kinds) != "contrast"]
    return normal(levels.mean(), BASELINE_SD * (max(builder.unit(), levels.std()) if outcome.has_units else 1))
