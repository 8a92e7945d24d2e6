"""Population adjustment, and the outcomes whose likelihoods are written to work with it."""

from nmafit.errors import InputError
from nmafit.model.builder import ModelBuilder

PATIENT_LEVEL_ESS = 2000
SHARED_OPTIONS = ("sigma", "prior_sigma", "prior_slope", "interactions", "centre", "at")
"""Those of regression that mean the same under --adjust."""


def add_population(builder: ModelBuilder) -> None:
    options, kind = builder.spec.population, builder.outcome.kind
    if options and not options.adjust:
        raise InputError(f"--{next(iter(options.given())).replace('_', '-')} needs covariates: give --adjust.")
    if builder.spec.survival and kind != "survival":
        flag = "--" + next(iter(builder.spec.survival.given())).replace("_", "-")
        raise InputError(f"{flag} is for survival times, but {builder.network.source} has a {kind} outcome.")
    adjustment = None
    if options.adjust:
        from nmafit.model.covariates.adjustment.part import add_adjustment

        if others := [name for name in builder.spec.regression.given() if name not in SHARED_OPTIONS]:
            raise InputError(f"--adjust is a regression of its own: leave out --{others[0].replace('_', '-')}.")
        adjustment = add_adjustment(builder)
    if adjustment or kind == "survival":
        builder.default_ess = PATIENT_LEVEL_ESS
    if kind == "survival":
        from nmafit.model.outcomes.survival.hazards import add_survival

        add_survival(builder, adjustment)
    elif kind == "ordered":
        from nmafit.model.outcomes.ordered import add_ordered

        add_ordered(builder, adjustment)
    elif adjustment:
        from nmafit.model.covariates.adjustment.outcomes import add_adjusted_outcome

        add_adjusted_outcome(builder, adjustment)
    if adjustment:
        from nmafit.model.covariates.adjustment.information import withhold_vague

        withhold_vague(builder)
