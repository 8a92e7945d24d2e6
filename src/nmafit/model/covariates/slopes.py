"""Where a regression's slopes lie in `theta`."""

from dataclasses import dataclass
from typing import Any

from nmafit.arrays import Ints
from nmafit.model.covariates.values import with_values
from nmafit.model.part import Part
from nmafit.spec import Spec


@dataclass(frozen=True, eq=False)
class Slopes(Part):
    columns: dict[tuple[str, str, bool], Ints]
    """By covariate, level ("across", "within" or "pooled"), and whether the slope is on the effects."""
    bases: dict[str, str]
    """Each categorical covariate's base group."""

    def pinned_options(self, spec: Spec) -> dict[str, Any]:
        return {"group_order": with_values(spec.regression.group_order, self.bases)} if self.bases else {}
