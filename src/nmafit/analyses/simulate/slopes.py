"""True covariate slopes, and what they add to arms and patients."""

from typing import NamedTuple

import numpy as np

from nmafit.analyses.simulate.options import StatedTruth
from nmafit.arrays import Bools, Floats
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.model.builder import Quantity
from nmafit.model.covariates.covariate import Covariate
from nmafit.model.effects.add_on.part import AddOn
from nmafit.model.model import Model

ROLES = {
    # By option: the level at which a fit reports the slope, and whether it changes effects.
    "across": ("across", False),
    "within": ("within", False),
    "regress": ("across", True),
    "interact": ("within", True),
}


class Slope(NamedTuple):
    """A true slope, in the covariate's own units."""

    covariate: str
    role: str
    """A key of `ROLES`."""
    value: float
    is_given: bool
    centre: float

    @property
    def name(self) -> str:
        return f"slope on {self.covariate} (--{self.role})"


def fitted_slopes(model: Model, covariate: str, role: str) -> list[Quantity]:
    """Several, where treatments do not share an interaction."""
    level, on_effects = ROLES[role]
    start = f"{covariate}:" if on_effects else f"{covariate} ({level})"
    slopes = (quantity for quantity in model.quantities if quantity.group == "slopes")
    return [slope for slope in slopes if slope.name.startswith(start) and slope.name.endswith(f"({level})")]


def true_slopes(fit: Fitted, stated: StatedTruth) -> list[Slope]:
    """Those that the user chose, and the posterior means of the others that the fit has."""
    network, options, slopes = fit.network, fit.spec.regression, []
    in_model = list(map(network.column_name, options.across + options.within + options.regress + options.interact))
    for role, (level, on_effects) in ROLES.items():
        given = {network.column_name(name): value for name, value in stated.value_of(f"true_{role}").items()}
        for name in dict.fromkeys([*in_model, *given]):
            # Effects are those at the centre of the studies that the model used.
            covariate = Covariate(fit.model.network if on_effects else network, options, name)
            if covariate.groups:
                raise InputError(
                    f"A true slope needs a numeric covariate, and {name} has groups. Code them 0 and 1.",
                    option=f"true_{role}",
                )
            fitted = fitted_slopes(fit.model, name, role)
            if name not in given and not fitted:
                continue
            if level == "within" and not covariate.varies_within_arms:
                raise InputError(
                    f"--true-{role} {name} needs patient rows in which it varies within an arm. "
                    f"For study means, use --true-{'regress' if on_effects else 'across'}.",
                    option=f"true_{role}",
                )
            if name not in given and len(fitted) > 1:
                raise InputError(
                    f"The truth has one interaction with {name} for all treatments, and this model has several. "
                    f"Give --true-{role} {name}=SLOPE, or --interactions shared.",
                    option="interactions",
                )
            value = given[name] if name in given else float(fit.draws_of(fitted[0]).mean())
            centre = float(covariate.centre[0]) if level == "across" else 0.0
            slopes.append(Slope(name, role, value, name in given, centre))
    return slopes


def slope_shifts(fit: Fitted, slopes: list[Slope], active: Bools) -> tuple[Floats, Floats]:
    """What the slopes add to each arm, and to each patient beyond that. `active` marks the arms not on control."""
    network, add_on = fit.network, fit.model.part(AddOn)
    # An arm that adds several therapies has the interaction of each.
    times = np.array([len(step.added) for step in add_on.therapies.steps(network)]) if add_on else active
    patients = network.patients.arm if network.patients else np.empty(0, np.intp)
    by_arm, by_patient = np.zeros(len(network)), np.zeros(len(patients))
    for slope in slopes:
        covariate = Covariate(network, fit.spec.regression, slope.covariate)
        level, on_effects = ROLES[slope.role]
        size = slope.value * (times if on_effects else np.ones(len(network)))
        if level == "within":
            by_patient += size[patients] * covariate.within_arms[:, 0]
        else:
            by_arm += size * ((covariate.by_study if on_effects else covariate.by_arm)[:, 0] - slope.centre)
    return by_arm, by_patient
