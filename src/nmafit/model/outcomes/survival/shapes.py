"""The shapes of the hazards: which arms share one, and the parameters and priors behind them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.errors import InputError
from nmafit.model.builder import Linear, ModelBuilder, Quantity
from nmafit.model.outcomes.survival.distribution import SurvivalDistribution
from nmafit.model.outcomes.survival.proportional import Exponential, Gompertz, Weibull
from nmafit.model.outcomes.survival.records import Records
from nmafit.model.outcomes.survival.splines import Spline, quantile_knots
from nmafit.model.priors import halfnormal, normal

SPLINE_DEGREES = {"mspline": 3, "piecewise-exponential": 0}
ACCELERATED = ("log-normal", "log-logistic", "gamma", "generalised-gamma")
KNOTS = 7
MAX_KNOTS = 30
MAX_SEPARATE = 10
"""Smoothing SDs, by default. More hazards than this can estimate one between them, and in a fraction of the time."""


class Stratum(NamedTuple):
    """Arms with a baseline shape of their own: a study, or one arm."""

    name: str
    arms: Ints
    family: SurvivalDistribution
    shape: Linear


class Shapes(NamedTuple):
    strata: list[Stratum]
    by_treatment: dict[int, Linear]
    """What each treatment adds to a stratum's shape, if treatments do."""

    def of(self, stratum: Stratum, treatment: int) -> Linear:
        return stratum.shape.plus(self.by_treatment[treatment]) if self.by_treatment else stratum.shape


def add_shapes(builder: ModelBuilder, records: Records) -> Shapes:
    is_spline = builder.spec.survival.hazard in SPLINE_DEGREES
    return _add_splines(builder, records) if is_spline else _add_parametric(builder, records)


def typical_time(records: Records) -> float:
    """The geometric mean event time, which stands in for the unit of time wherever a prior needs one."""
    return float(np.exp(np.log(records.event_times).mean()))


def _strata(builder: ModelBuilder) -> list[tuple[str, Ints]]:
    network = builder.network
    studies = [study for study, kind in enumerate(network.kinds) if kind == "survival"]
    if builder.spec.survival.shape_by != "arm":
        return [(network.studies[study], network.arms_of(study)) for study in studies]
    return [
        (f"{network.studies[study]}: {network.treatments[network.treatment[arm]]}", np.array([arm]))
        for study in studies
        for arm in network.arms_of(study)
    ]


def _treatments(builder: ModelBuilder) -> list[int]:
    """Those with a shape of their own."""
    return np.unique(builder.network.treatment).tolist() if builder.spec.survival.shape_by == "treatment" else []


def _add_splines(builder: ModelBuilder, records: Records) -> Shapes:
    options, network = builder.spec.survival, builder.network
    if options.knot_times and (max(options.knot_times) >= records.last_time or len(options.knot_times) > MAX_KNOTS):
        raise InputError(
            f"--knot-times takes at most {MAX_KNOTS} times, all before the last in {network.source}, "
            f"which is {records.last_time:g}.",
            option="knot_times",
            source=network.source,
        )

    def spline_for(own: Records) -> Spline:
        knots, end = np.unique(options.knot_times), own.last_time
        knots = knots[knots < end] if len(knots) else quantile_knots(own.event_times, end, options.knots or KNOTS)
        if not len(knots):
            knots = np.array([end / 2])
        return Spline(knots, end, SPLINE_DEGREES[options.hazard], normalised=options.shape_by == "arm")

    def add_walk(name: str, spline: Spline, own: Records, scale: int) -> Linear:
        # Centring on the events keeps the predictor at the level that the data know best, and apart from the shape.
        walk, times = spline.walk(), own.event_times if len(own.event_times) else own.time
        columns = builder.add_exchangeable([f"step[{name}, {step + 1}]" for step in range(walk.shape[1])], None, scale)
        return Linear(columns, walk - spline.prepare(times)[0].mean(1) @ walk)

    label = "SD of the log hazard's random walk"
    prior = builder.prior("prior_smoothing", label, halfnormal(1), for_sd=True).prior.for_sd()
    common, strata, by_treatment = spline_for(records), [], {}
    named_arms, shared = _strata(builder), None
    if options.smoothing == "shared" or (not options.smoothing and len(named_arms) > MAX_SEPARATE):
        shared = builder.add_hyperparameter("smoothing", "shared", prior)
        builder.describe("one smoothing SD")
    for name, arms in named_arms:
        study = records.of_arms(network.arms_of(network.study[arms[0]]))
        spline = common if options.shape_by == "treatment" else spline_for(study)
        scale = builder.add_hyperparameter("smoothing", name, prior) if shared is None else shared
        strata.append(Stratum(name, arms, spline, add_walk(name, spline, study, scale)))
    if treatments := _treatments(builder):
        scale = builder.add_hyperparameter("nonproportionality", "sd", prior)
        for treatment in treatments:
            # Half the variance on every treatment makes each contrast alike, whatever the reference.
            columns, weights = add_walk(network.treatments[treatment], common, records, scale)
            by_treatment[treatment] = Linear(columns, np.sqrt(0.5) * weights)
    return Shapes(strata, by_treatment)


def _parametric_family(name: str, unit: float) -> SurvivalDistribution:
    if name in ACCELERATED:
        from nmafit.model.outcomes.survival.accelerated import Gamma, GeneralisedGamma, LogLogistic, LogNormal

        return dict(zip(ACCELERATED, (LogNormal(), LogLogistic(), Gamma(), GeneralisedGamma()), strict=True))[name]
    return {"exponential": Exponential(), "weibull": Weibull(unit), "gompertz": Gompertz(unit)}[name]


def _add_parametric(builder: ModelBuilder, records: Records) -> Shapes:
    network, unit = builder.network, typical_time(records)
    family = _parametric_family(builder.spec.survival.hazard, unit)
    labels = [f"log {one.name}" if one.is_log else one.name for one in family.parameters]
    suffix = f" times {unit:.4g}" if builder.spec.survival.hazard == "gompertz" else ""
    priors = [
        builder.prior("prior_shape", label + suffix, normal(0, one.prior_sd)).prior.values
        for label, one in zip(labels, family.parameters, strict=True)
    ]
    mean, sd = np.reshape(priors, (-1, 2)).T

    def add_shape(name: str, mean: Floats | float, sd: Floats) -> Linear:
        columns = builder.add_columns([f"{label}[{name}]" for label in labels], None, mean, sd**-2)
        builder.informed.append(shape := Linear(columns, np.eye(len(columns))))
        return shape

    strata = [Stratum(name, arms, family, add_shape(name, mean, sd)) for name, arms in _strata(builder)]
    by_treatment = {one: add_shape(network.treatments[one], 0.0, np.sqrt(0.5) * sd) for one in _treatments(builder)}
    shapes = Shapes(strata, by_treatment)
    for stratum in strata:
        for arm in stratum.arms if by_treatment else stratum.arms[:1]:
            treatment = network.treatment[arm]
            name = f"{stratum.name}: {network.treatments[treatment]}" if by_treatment else stratum.name
            for index, parameter in enumerate(family.parameters):
                source = partial(_natural, family, shapes.of(stratum, treatment), index)
                builder.quantities.append(Quantity("shape", f"{name}, {parameter.name}", source))
    return shapes


def _natural(family: SurvivalDistribution, shape: Linear, index: int, theta: Floats, phi: Floats) -> Floats:
    return family.natural(index, theta[..., shape.columns] @ shape.weights[index])
