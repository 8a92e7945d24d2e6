"""Rates: `events` over an `exposure` time (NICE TSD 2, section 3.1)."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.engine import Likelihood
from nmafit.errors import InputError
from nmafit.model.likelihoods.poisson import Poisson
from nmafit.model.outcomes.base import (
    LOG_RATE_RATIO,
    OutcomeFamily,
)

MAX_EVENTS = 1e12


class Rate(OutcomeFamily):
    name = "rate"
    likelihood_name = "Poisson"
    measures: ClassVar = {"log": LOG_RATE_RATIO}
    natural_scale = "rate"
    counts_events = True

    def arm_estimates(self, network: Network, link: str) -> tuple[Floats, Floats]:
        return log_rates(network)

    def likelihood(self, network: Network, link: str, arms: Ints, weight: Floats) -> Likelihood:
        return Poisson(arms, network.column("events")[arms], network.column("exposure")[arms], weight)

    def simulate(self, network: Network, link: str, arms: Bools, eta: Floats, rng: Generator) -> dict[str, Floats]:
        events = np.full(len(network), np.nan)
        events[arms] = draw_counts(eta[arms], network.column("exposure")[arms], rng)
        return {"events": events}


def log_rates(network: Network) -> tuple[Floats, Floats]:
    """Each arm's log rate, with half an event added, and its variance."""
    events = network.column("events") + 0.5
    return np.log(events / network.column("exposure")), 1 / events


def draw_counts(eta: Floats, exposure: Floats, rng: Generator) -> Floats:
    """Poisson counts, for log rates and exposures of one shape."""
    if (eta + np.log(exposure) > np.log(MAX_EVENTS)).any():
        raise InputError("a true rate is too large; effects and baselines are on the log scale")
    return rng.poisson(exposure * np.exp(eta)).astype(float)
