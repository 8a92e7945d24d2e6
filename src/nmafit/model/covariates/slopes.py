"""Where a regression's slopes lie in `theta`."""

from dataclasses import dataclass

from nmafit.arrays import Ints
from nmafit.model.part import Part


@dataclass(frozen=True, eq=False)
class Slopes(Part):
    columns: dict[tuple[str, str, bool], Ints]
    """By covariate, level ("across", "within" or "pooled"), and whether the slope is on the effects."""
