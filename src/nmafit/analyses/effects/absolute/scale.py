"""Between the scale on which effects add up and the one on which outcomes are felt."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError, in_full
from nmafit.fitting.fitted import Fitted
from nmafit.model.links import LINKS
from nmafit.model.outcomes.base import LOG_RISK_RATIO, RISK_DIFFERENCE
from nmafit.model.outcomes.scale import OutcomeScale
from nmafit.notices import Caveat
from nmafit.results.outcomes import Outcomes

NaturalQuantity = Literal["risk", "rate", "mean", "time"]

MAX_IMPOSSIBLE = 0.01
"""The share of a treatment's draws that may be put back between 0 and 1."""
MAX_LOG_RATE = 200
"""Sums of squares of rates must not overflow."""
IMPOSSIBLE_RISK = Caveat(
    "impossible_risk",
    "risk outside 0 to 1",
    "this baseline and the relative effect too often give a risk that cannot be, so no number is given.",
)


def natural_quantity(outcome: OutcomeScale) -> NaturalQuantity:
    """What an arm's outcome is. Contrasts have no arms, so their measure and link must say."""
    if outcome.family.natural_scale:
        return outcome.family.natural_scale
    if outcome.measure in (LOG_RISK_RATIO, RISK_DIFFERENCE) or outcome.link not in ("identity", "log"):
        return "risk"
    return "rate" if outcome.link == "log" else "mean"


class NaturalScale(NamedTuple):
    quantity: NaturalQuantity
    link: str
    followup: float | None
    """None where time plays no part, or the outcome is for one unit of it."""

    @classmethod
    def of(cls, fit: Fitted, followup: float | None) -> "NaturalScale":
        outcome = fit.model.outcome
        quantity, link = natural_quantity(outcome), outcome.link
        if followup and quantity != "rate" and link != "cloglog":
            raise InputError(
                f"--followup needs a model of hazards or rates, and this one gives the {outcome.measure.name}.",
                option="followup",
            )
        if not followup and link == "cloglog" and np.isfinite(fit.model.network.column("followup")).any():
            followup = 1.0
        return cls(quantity, link, followup)

    @property
    def measure(self) -> str:
        """As `Outcomes.measure`."""
        if self.followup is None:
            return self.quantity
        return f"{'risk' if self.quantity == 'risk' else 'events'} over a follow-up of {self.followup:g}"

    def to_link(self, outcome: Floats) -> Floats:
        """From outcomes over one unit of time."""
        if self.quantity == "mean":
            return outcome
        return LINKS[self.link].forward(np.clip(outcome, 1e-300, 1 - 1e-16 if self.quantity == "risk" else None))

    def from_link(self, eta: Floats) -> Floats:
        """Outcomes over the follow-up. Under the log and identity links, a risk may come out impossible."""
        if self.followup:
            eta = eta + np.log(self.followup)
        return LINKS[self.link].inverse(np.minimum(eta, MAX_LOG_RATE) if self.link == "log" else eta)

    def within_range(self, outcomes: Outcomes) -> Outcomes:
        """A treatment with a few impossible risks has them set to the limit; one with more loses its draws."""
        if self.quantity != "risk":
            return outcomes
        shares = ((outcomes.draws < 0) | (outcomes.draws > 1)).mean(1)
        if not shares.any():
            return outcomes
        is_lost = shares > MAX_IMPOSSIBLE
        is_clipped = (shares > 0) & ~is_lost

        def cause(which: np.ndarray) -> str:
            treatments = (
                f"{outcomes.treatments[index]} ({100 * shares[index]:.3g}% of draws)" for index in np.flatnonzero(which)
            )
            return f"With this baseline, the {self.link} link puts the risk outside 0 to 1 under {in_full(treatments)}"

        if is_lost.any() and (outcomes.is_known & ~is_lost).sum() < 2:
            raise InputError(f"{cause(is_lost)}. Use --link logit, or another baseline.", option="link")
        notes = list(outcomes.notes)
        if is_lost.any():
            notes.append(f"{cause(is_lost)}, so no risk is given there. --link logit has no such limit.")
        if is_clipped.any():
            notes.append(f"{cause(is_clipped)}; such draws were set to the limit.")
        caveats = list(outcomes.caveats)
        for index in np.flatnonzero(is_lost):
            caveats[index] = (*caveats[index], IMPOSSIBLE_RISK)
        draws = np.where(is_lost[:, None], np.nan, np.clip(outcomes.draws, 0, 1))
        return replace(outcomes, draws=draws, caveats=tuple(caveats), notes=tuple(notes))
