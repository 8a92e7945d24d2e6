"""Binary outcomes: `events` among `n` patients (NICE TSD 2, sections 2 and 3.2)."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.engine import Likelihood
from nmafit.errors import InputError
from nmafit.model.likelihoods.binomial import Binomial
from nmafit.model.links import LINKS
from nmafit.model.outcomes.base import (
    LOG_HAZARD_RATIO,
    LOG_ODDS_RATIO,
    LOG_RISK_RATIO,
    PROBIT_DIFFERENCE,
    RISK_DIFFERENCE,
    OutcomeFamily,
)


class Binary(OutcomeFamily):
    name = "binary"
    likelihood_name = "binomial"
    measures: ClassVar = {
        "logit": LOG_ODDS_RATIO,
        "probit": PROBIT_DIFFERENCE,
        "cloglog": LOG_HAZARD_RATIO,
        "log": LOG_RISK_RATIO,
        "identity": RISK_DIFFERENCE,
    }
    natural_scale = "risk"
    counts_events = True

    def default_link(self, network: Network) -> str:
        return "cloglog" if np.isfinite(network.column("followup")).any() else "logit"

    def arm_estimates(self, network: Network, link: str) -> tuple[Floats, Floats]:
        return linked_risks(network.column("events"), network.column("n"), link)

    def open_ends(self, network: Network, link: str) -> tuple[Bools, Bools]:
        """A link with a bound stops the predictor on that side."""
        events, function = network.column("events"), LINKS[link]
        falls = (events == 0) & np.isinf(function.lower)
        rises = (events == network.column("n")) & np.isinf(function.upper)
        return falls, rises

    def likelihood(self, network: Network, link: str, arms: Ints, weight: Floats) -> Likelihood:
        return Binomial(arms, network.column("events")[arms], network.column("n")[arms], weight, LINKS[link])

    def simulate(self, network: Network, link: str, arms: Bools, eta: Floats, rng: Generator) -> dict[str, Floats]:
        events = np.full(len(network), np.nan)
        events[arms] = draw_events(link, eta[arms], network.column("n")[arms], rng)
        return {"events": events}


def linked_risks(events: Floats, n: Floats, link: str) -> tuple[Floats, Floats]:
    """Each risk on the link scale, with half an event added, and its variance by the delta method."""
    function, risk = LINKS[link], (events + 0.5) / (n + 1)
    eta = function.forward(risk)
    return eta, risk * (1 - risk) / (n * function.slope(eta) ** 2)


def draw_events(link: str, eta: Floats, n: Floats, rng: Generator) -> Floats:
    """Binomial counts, for predictors and sizes of one shape."""
    function = LINKS[link]
    if ((eta < function.lower) | (eta > function.upper)).any():
        raise InputError("a true risk fell outside 0 to 1")
    whole = np.maximum(n.round(), 1)  # a cluster trial's effective size need not be whole
    return np.minimum(rng.binomial(whole.astype(int), function.inverse(eta)) * n / whole, n)
