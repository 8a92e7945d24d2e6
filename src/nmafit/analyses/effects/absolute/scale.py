"""Between the scale on which effects add up and the one on which outcomes are felt."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.model.links import LINKS

MAX_IMPOSSIBLE = 0.01
"""The share of a treatment's draws that may be put back between 0 and 1."""


class NaturalScale(NamedTuple):
    quantity: str
    """One of risk, rate and mean."""
    link: str
    followup: float | None
    """None where time plays no part, or the outcome is for one unit of it."""

    @classmethod
    def of(cls, fit: Fitted, followup: float | None) -> "NaturalScale":
        outcome = fit.model.outcome
        kind, link, measure = outcome.kind, outcome.link, outcome.measure.name
        if kind in ("binary", "ordered") or "risk" in measure or link not in ("identity", "log"):
            quantity = "risk"
        else:
            quantity = "rate" if link == "log" else "mean"
        if followup and quantity != "rate" and link != "cloglog":
            raise InputError(
                f"--followup needs a model of hazards or rates, and this one gives the {measure}.", option="followup"
            )
        if not followup and link == "cloglog" and np.isfinite(fit.model.network.column("followup")).any():
            followup = 1.0
        return cls(quantity, link, followup)

    @property
    def measure(self) -> str:
        if self.followup is None:
            return self.quantity
        return f"{'risk' if self.quantity == 'risk' else 'events'} over a follow-up of {self.followup:g}"

    def to_link(self, outcome: Floats) -> Floats:
        if self.quantity == "mean":
            return outcome
        return LINKS[self.link].forward(np.clip(outcome, 1e-300, 1 - 1e-16 if self.quantity == "risk" else None))

    def from_link(self, eta: Floats) -> Floats:
        """Under the log and identity links, a risk may come out impossible."""
        if self.followup:
            eta = eta + np.log(self.followup)
        return LINKS[self.link].inverse(np.minimum(eta, 200) if self.link == "log" else eta)

    def within_range(self, outcomes: Floats, names: tuple[str, ...]) -> tuple[Floats, list[str]]:
        """Possible outcomes (treatments, draws), and a note if any was not."""
        shares = ((outcomes < 0) | (outcomes > 1)).mean(1)
        if self.quantity != "risk" or not shares.any():
            return outcomes, []
        said = f"With this baseline, the {self.link} link puts the risk under {names[shares.argmax()]} outside 0 to 1"
        said += f" in {100 * shares.max():.2g}% of draws"
        if shares.max() > MAX_IMPOSSIBLE:
            raise InputError(f"{said}. Use --link logit, or another baseline.", option="link")
        return np.clip(outcomes, 0, 1), [f"{said}; such draws were set to the limit."]
