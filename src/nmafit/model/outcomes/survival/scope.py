"""What a survival model refuses, and what its effects mean."""

import math

import numpy as np

from nmafit.data.network import Network
from nmafit.errors import InputError, listing
from nmafit.model.builder import ModelBuilder
from nmafit.model.covariates.adjustment.target import stated_baseline, study_index
from nmafit.model.outcomes.base import Measure
from nmafit.model.outcomes.survival.records import Records
from nmafit.model.outcomes.survival.shapes import ACCELERATED, SPLINE_DEGREES
from nmafit.model.priors import Prior
from nmafit.notices import Caveat
from nmafit.spec import Spec
from nmafit.spec.survival import Survival

NAMES = {"mspline": "M-spline", "weibull": "Weibull", "gompertz": "Gompertz"}
IN_A_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
ACCELERATION = Measure("log acceleration factor", "acceleration factor")
LEVEL = Measure("difference in log scale")
LEVEL_ONLY = Caveat(
    "level_only",
    "hazards not proportional",
    "the hazard ratio changes over time, so this one number does not describe the effect.",
)


def check_options(network: Network, spec: Spec) -> None:
    options = spec.survival

    def refuse(names: tuple[str, ...], cause: str) -> None:
        if given := [f"--{name.replace('_', '-')}" for name in options.given() if name in names]:
            raise InputError(f"{listing(given)} cannot be used: {cause}.")

    if options.hazard in SPLINE_DEGREES:
        refuse(("prior_shape",), "the shape of a spline or piecewise hazard takes --prior-smoothing")
    else:
        refuse(("knots", "knot_times", "smoothing", "prior_smoothing"), f"--hazard {options.hazard} has no knots")
    if options.hazard == "exponential":
        refuse(("shape_by", "prior_shape"), "an exponential hazard is constant, and has no shape")
    if options.knot_times:
        refuse(("knots",), "--knot-times already gives the knots")
    discount_rate(options)
    baseline_study(network, spec)
    if "contrast" in network.kinds:
        cause = f"the contrasts in {network.where(network.of_kind('contrast'))} need proportional hazards"
        refuse(("shape_by", "hazard") if options.hazard in ACCELERATED else ("shape_by",), cause)


def discount_rate(options: Survival) -> float:
    """The continuous rate for one unit of the data's time."""
    if not options.discount:
        return 0.0
    if not options.time_unit:
        raise InputError(
            "--discount is a yearly rate: give --time-unit to say what the times are counted in.", option="discount"
        )
    return math.log1p(options.discount) / IN_A_YEAR[options.time_unit]


def baseline_study(network: Network, spec: Spec) -> int | None:
    """The study whose baseline hazard the user chose, for its own population or for a target."""
    lent, name = stated_baseline(network, spec.population), spec.survival.survival_in
    if isinstance(lent, Prior):
        raise InputError(
            "With survival times --target-baseline names a study, whose baseline hazard is borrowed.",
            option="target_baseline",
        )
    if name is not None:
        study, flag = study_index(network, name, "--survival-in"), "--survival-in"
    elif lent is None and spec.population.target_study:
        study, flag = study_index(network, spec.population.target_study, "--target-study"), ""
    else:
        return lent
    if lent not in (None, study):
        raise InputError(
            "--survival-in and --target-baseline name different studies: give one of them.", option="survival_in"
        )
    if flag and network.kinds[study] == "contrast":
        raise InputError(f"{flag}: {network.studies[study]} gives contrasts only, so has no baseline hazard.")
    return None if network.kinds[study] == "contrast" else study


def check_data(network: Network, records: Records) -> None:
    if not len(records.event_times):
        raise InputError(
            f"{network.source}: no patient has an event, so there is no hazard to estimate.", source=network.source
        )
    survived = np.bincount(records.arm, records.time > records.entry, len(network)) > 0
    if (unbounded := network.has_patients & ~survived).any():
        raise network.error(
            unbounded,
            "no patient in the arm is known to have survived for any time, so nothing "
            "bounds its hazard. Check `time` and `status`, or leave the study out with --exclude.",
            option="exclude",
        )


def describe(builder: ModelBuilder) -> None:
    options = builder.spec.survival
    by = {"study": "study", "treatment": "study and treatment", "arm": "arm"}[options.shape_by]
    shape = "" if options.hazard == "exponential" else f" with a shape by {by}"
    builder.describe(f"{NAMES.get(options.hazard, options.hazard)} hazard{shape}")
    if options.shape_by != "study":
        builder.outcome = builder.outcome._replace(measure=LEVEL)
        builder.caveats[LEVEL_ONLY] = builder.effects
        builder.note(
            "Hazards are not proportional, so no one number is a treatment's effect. The effects shown, and any "
            "ranks or checks built on them, compare only the level of the curves (lower is longer survival) and "
            "depend on how the shape is written. Compare treatments by their curves and restricted mean survival."
        )
    elif options.hazard in ACCELERATED:
        builder.outcome = builder.outcome._replace(measure=ACCELERATION)
        builder.note(
            "An acceleration factor is how much faster time runs to the event: below 1 means longer survival. "
            "Its reciprocal is the ratio of survival times."
        )
