"""Continuous outcomes: each arm's `mean` and its `se` (NICE TSD 2, section 3.4)."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.model.outcomes.base import (
    MEAN_DIFFERENCE,
    OutcomeFamily,
)


class Continuous(OutcomeFamily):
    name = "continuous"
    likelihood_name = "normal"
    measures: ClassVar = {"identity": MEAN_DIFFERENCE}
    natural_scale = "mean"
    names_link = False
    is_normal = True

    def arm_estimates(self, network: Network, link: str) -> tuple[Floats, Floats]:
        return network.column("mean"), network.column("se") ** 2

    def simulate(self, network: Network, link: str, arms: Bools, eta: Floats, rng: Generator) -> dict[str, Floats]:
        means = eta + network.column("se") * rng.standard_normal(len(network))
        return {"mean": np.where(arms, means, np.nan)}
