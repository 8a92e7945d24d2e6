"""Each head-to-head comparison: as its own studies estimate it, and as the network does."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.pairs import Pairs
from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.model import Model
from nmafit.results.estimands import LinearEffects
from nmafit.results.estimate import Estimate, summarise_contrasts
from nmafit.results.linearised import pair_heterogeneity
from nmafit.results.observed import observed_arms, pooled


def comparison_rows(model: Model, pairs: Pairs) -> Floats:
    """(comparisons, theta): the network's effect for each. Spelled-out terms are averaged over its studies."""
    if model.effect_names == pairs.network.treatments:
        return model.effect_rows[pairs.treatment] - model.effect_rows[pairs.against]
    add_on = model.require(AddOn)
    return pairs.averages(pairs.differences(add_on.arm_effects(model.network).over(len(model.names))))


def network_estimates(fit: Fitted, pairs: Pairs, diagnose: bool = False) -> list[Estimate]:
    """For each comparison, with the caveats that the league table gives it."""
    if fit.model.effect_names == pairs.network.treatments:
        return LinearEffects(fit).estimates(pairs.treatment, pairs.against, diagnose)
    return summarise_contrasts(fit, comparison_rows(fit.model, pairs), diagnose)


def classical_estimates(fit: Fitted, pairs: Pairs) -> tuple[Floats, Floats]:
    """Each comparison's own studies pooled by inverse variance, with the network's heterogeneity, and the SE."""
    estimate, variance = observed_arms(fit.model).of_pairs(pairs)
    mean, mean_variance = pooled(pairs, estimate, variance + pair_heterogeneity(fit, pairs))
    return mean, np.sqrt(mean_variance)
