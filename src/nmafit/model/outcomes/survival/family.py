"""Survival times, as a kind of outcome."""

from typing import ClassVar

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.model.outcomes.base import LOG_HAZARD_RATIO, Measure, OutcomeFamily
from nmafit.model.outcomes.rate import log_rates


class SurvivalOutcome(OutcomeFamily):
    name = "survival"
    likelihood_name = "survival"
    measures: ClassVar = {"log": LOG_HAZARD_RATIO}
    natural_scale = "time"
    names_link = False
    counts_events = True
    has_one_number = False
    approximation = "A study's own estimate is that of a Cox model, with one over its events as each arm's variance."
    part = "nmafit.model.outcomes.survival.hazards:add_survival"

    def arm_estimates(self, network: Network, link: str) -> tuple[Floats, Floats]:
        """As if each arm's hazard were constant."""
        return log_rates(network)

    def direction(self, better: str, measure: Measure) -> int:
        """A higher predictor means earlier events under every distribution."""
        require_unambiguous(better)
        return super().direction(better, LOG_HAZARD_RATIO)


def require_unambiguous(better: str | None) -> None:
    """`lower` can only mean a lower hazard, but `higher` is as often meant of survival as of the hazard."""
    if better == "higher":
        raise InputError(
            "--better higher could mean higher survival or a higher hazard. Give --better longer if the event is bad, "
            "such as death, or --better shorter if it is good, such as recovery.",
            option="better",
        )
