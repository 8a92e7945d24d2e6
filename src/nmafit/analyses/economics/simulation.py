"""What an economic model gives, whether it is the built-in one or the user's own."""

from typing import NamedTuple

from nmafit.arrays import Floats
from nmafit.notices import Caveats


class Simulation(NamedTuple):
    names: tuple[str, ...]
    """The options to choose among; the others are compared with the first."""
    benefits: Floats
    """(options, draws)"""
    costs: Floats
    caveats: tuple[Caveats, ...]
    inputs: dict[str, Floats]
    """Draws of the parameters. A name such as `cost[B]` belongs to the group `cost`."""
    left_out: tuple[str, ...]
    """Treatments whose outcome is not estimable."""
    notes: tuple[str, ...]

    def net_benefits(self, wtp: float) -> Floats:
        return wtp * self.benefits - self.costs
