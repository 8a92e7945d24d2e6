"""Contrasts: each arm's `diff` from its study's baseline arm, and its `se` (NICE TSD 2, section 3.5)."""

from typing import ClassVar

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.model.outcomes.base import (
    DIFFERENCE,
    LOG_HAZARD_RATIO,
    LOG_ODDS_RATIO,
    LOG_RATIO,
    PROBIT_DIFFERENCE,
    Measure,
    OutcomeFamily,
)


class Contrast(OutcomeFamily):
    name = "contrast"
    likelihood_name = "normal contrasts"
    measures: ClassVar = {
        "identity": DIFFERENCE,
        "logit": LOG_ODDS_RATIO,
        "probit": PROBIT_DIFFERENCE,
        "cloglog": LOG_HAZARD_RATIO,
        "log": LOG_RATIO,
    }
    natural_scale = None
    names_link = False
    is_normal = True

    def arm_estimates(self, network: Network, link: str) -> tuple[Floats, Floats]:
        """Independent arms with the baseline at zero, whose differences have the contrasts' covariance."""
        return np.nan_to_num(network.column("diff")), _pseudo_variances(network)

    def direction(self, better: str, measure: Measure) -> int:
        """With hazard ratios, "higher" could mean the hazard or the time to the event, which are opposites."""
        if better == "higher" and measure == LOG_HAZARD_RATIO:
            raise InputError(
                "--better higher is ambiguous for hazard ratios, since a higher hazard means a shorter time. Give "
                "--better longer if the event is bad, such as death, or --better shorter if it is good, such as "
                "recovery.",
                option="better",
            )
        return super().direction(better, measure)


def _pseudo_variances(network: Network) -> Floats:
    """(arms,): two arms share their contrast's variance equally; among more, the baseline arm's is the covariance."""
    is_baseline, squared = np.isnan(network.column("diff")), np.nan_to_num(network.column("se")) ** 2

    def total(by_arm: Floats) -> Floats:
        return np.add.reduceat(by_arm, network.first_arm)[network.study]

    contrasts = total(squared * ~is_baseline)
    multi_arm = np.where(is_baseline, squared, squared - total(squared * is_baseline))
    # An arm of no variance is allowed, as the limit of a very small one.
    return np.where(network.arm_counts[network.study] == 2, contrasts / 2, np.maximum(multi_arm, 1e-9 * contrasts))
