"""An extra SD for the baselines of bridged studies, which is estimated from how far they disagree.

Single-arm studies often vary more than the trials' control arms do. That shows only where several of them inform
the same effect, so a model has this SD only then.
"""

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.model.builder import ModelBuilder
from nmafit.model.identification import null_space
from nmafit.model.outcomes.scale import OutcomeScale, arm_estimates
from nmafit.model.priors import Prior

GROUP, NAME = "bridge", "sd"
SHIFT = "bridge shift"
"""Begins the name of each bridged study's element of `theta`."""
PRIOR_SCALE = 1.5
"""In SDs of the control arms. It keeps coverage above 90% where two to five single arms are three times as spread."""
METHODS = (
    "The baselines of the bridged studies had a further SD, which was estimated from the disagreement among those "
    "that inform the same effect."
)


def disagreement_freedom(study: Ints, design: Floats) -> int:
    """In how many ways bridged studies can disagree. `design` (arms, directions) is what each arm informs."""
    _, first_arms = np.unique(study, return_index=True)
    return len(first_arms) - design.shape[1] + null_space(design[first_arms]).shape[1]


def default_prior(network: Network, outcome: OutcomeScale, controls: Bools) -> Prior:
    """Half-Cauchy, so that studies that agree cost little width, and those that do not can have all that they need."""
    y, variance = (by_arm[controls] for by_arm in arm_estimates(network, outcome))
    spread = y.std(ddof=1) if len(y) > 1 else 0.0
    return Prior("halfcauchy", (PRIOR_SCALE * float(max(spread, np.median(variance) ** 0.5)),))


def add_shifts(builder: ModelBuilder, studies: Ints, default: Prior) -> Ints:
    """Gives each of these studies a normal shift of its baseline, with the extra SD. Returns their columns."""
    prior = builder.prior("prior_bridge_sd", "extra SD of bridged baselines", default, for_sd=True).prior
    extra_sd = builder.add_hyperparameter(GROUP, NAME, prior.for_sd())
    names = [f"{SHIFT}[{builder.network.studies[study]}]" for study in studies]
    builder.describe("an extra SD for bridged baselines", METHODS)
    return builder.add_exchangeable(names, 1.0 * (builder.network.study[:, None] == studies), extra_sd)
