"""Ordered outcomes: the patients in each of `categories` (NICE TSD 2, section 3.6)."""

from typing import ClassVar

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.network import Network
from nmafit.model.outcomes.base import (
    LOG_ODDS_RATIO,
    PROBIT_DIFFERENCE,
    OutcomeFamily,
)
from nmafit.model.outcomes.binary import linked_risks


class Ordered(OutcomeFamily):
    name = "ordered"
    likelihood_name = "ordered multinomial"
    measures: ClassVar = {"probit": PROBIT_DIFFERENCE, "logit": LOG_ODDS_RATIO}
    natural_scale = "risk"
    has_one_number = False
    approximation = "A study's own estimate uses only its lowest threshold."
    part = "nmafit.model.outcomes.ordered.cutpoints:add_ordered"

    def arm_estimates(self, network: Network, link: str) -> tuple[Floats, Floats]:
        """Of the risk of passing the lowest threshold that the arm reports."""
        counts = np.nan_to_num([network.numbers[name] for name in network.categories])
        n = counts.sum(0)
        return linked_risks(n - counts[0], n, link)

    def open_ends(self, network: Network, link: str) -> tuple[Bools, Bools]:
        """The arms with every patient in the lowest category, and those with all in the highest that they report."""
        counts = np.array([network.numbers[name] for name in network.categories])
        n = np.nansum(counts, 0)
        highest = len(counts) - 1 - np.isfinite(counts[::-1]).argmax(0)
        return counts[0] == n, counts[highest, np.arange(len(network))] == n
