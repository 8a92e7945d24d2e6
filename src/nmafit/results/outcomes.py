"""The form in which every kind of model gives absolute outcomes, and from which the economics starts."""

from dataclasses import dataclass, field

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.notices import Caveats, rests_on_prior


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The outcome under each treatment, in one population."""

    treatments: tuple[str, ...]
    draws: Floats
    """(treatments, draws), joint. A treatment without an outcome has NaN throughout, and its caveats say why."""
    measure: str
    """What one number is: "risk", "rate", "mean", "restricted mean survival to 10"."""
    caveats: tuple[Caveats, ...]
    """One for each treatment, as `Model.caveats_of` gives them."""
    kept: Ints
    """The draw of the fit, counted chain after chain, to which each of these belongs."""
    notes: tuple[str, ...] = ()
    """What a reader must know: the population, the baseline, any extrapolation."""
    inputs: dict[str, Floats] = field(default_factory=dict)
    """Draws of what the outcomes are made of, as `baseline` and `effect[B]`, for the value of information."""

    @property
    def is_known(self) -> Bools:
        """(treatments,): which have draws."""
        return ~np.isnan(self.draws[:, 0])

    @property
    def is_bounded(self) -> Bools:
        """(treatments,): which have draws whose size comes from the data, and not from the prior."""
        return self.is_known & np.array([not rests_on_prior(caveats) for caveats in self.caveats])
