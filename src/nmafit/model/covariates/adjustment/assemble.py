"""The part of a model that --adjust asks for."""

from nmafit.errors import InputError
from nmafit.model.builder import PATIENT_LEVEL_ESS, ModelBuilder
from nmafit.model.covariates.adjustment.outcomes import add_adjusted_outcome
from nmafit.model.covariates.adjustment.regression import add_adjustment
from nmafit.spec.options import flag_of

SHARED_OPTIONS = ("sigma", "prior_sigma", "prior_slope", "slope_scale", "interactions", "centre", "at")
"""Those of regression that mean the same under --adjust."""


def add_population(builder: ModelBuilder) -> None:
    """The slopes and interactions and, unless the kind of outcome brings its own, the integrated likelihood."""
    for name in builder.spec.regression.given():
        if name not in SHARED_OPTIONS:
            raise InputError(f"--adjust is a regression of its own: leave out {flag_of(name)}.", option=name)
    adjustment = add_adjustment(builder)
    builder.default_ess = PATIENT_LEVEL_ESS
    if builder.outcome.family.part is None:
        add_adjusted_outcome(builder, adjustment)
