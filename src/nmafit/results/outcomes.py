"""The form in which every kind of model gives absolute outcomes, and from which the economics starts."""

from dataclasses import dataclass, field

from nmafit.arrays import Floats, Ints
from nmafit.notices import Caveats


@dataclass(frozen=True, eq=False)
class Outcomes:
    treatments: tuple[str, ...]
    draws: Floats
    """(treatments, draws), joint. A treatment that is not estimable has NaN throughout."""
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
