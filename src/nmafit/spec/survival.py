"""Models of time to an event."""

from typing import Annotated, Literal

from msgspec import Meta

from nmafit.spec.options import Options, about

Hazard = Literal[
    "mspline",
    "piecewise-exponential",
    "exponential",
    "weibull",
    "gompertz",
    "log-normal",
    "log-logistic",
    "gamma",
    "generalised-gamma",
]
ShapeBy = Literal["study", "treatment", "arm"]
SPELLINGS = {
    "m-spline": "mspline",
    "pexp": "piecewise-exponential",
    "lognormal": "log-normal",
    "loglogistic": "log-logistic",
    "gengamma": "generalised-gamma",
    "generalized-gamma": "generalised-gamma",
}


class Survival(Options, frozen=True):
    hazard: Annotated[Hazard, about("The family of survival times (default mspline).", aliases=SPELLINGS)] = "mspline"
    shape_by: Annotated[
        ShapeBy | None,
        about(
            "The hazard's shape differs by study, which insists on one ratio for each effect; also by treatment; or by "
            "arm. The default is study, or treatment where a test clearly rejects that."
        ),
    ] = None
    knots: Annotated[
        Annotated[int, Meta(ge=1, le=30)] | None,
        about("Internal knots of a spline or piecewise hazard, at quantiles of the event times (default 7)."),
    ] = None
    knot_times: Annotated[
        tuple[Annotated[float, Meta(gt=0)], ...], about("The internal knots themselves.", commas=True)
    ] = ()
    shared_knots: Annotated[
        bool, about("With --shape-by treatment: baselines and ratios all use one spline, to the end of follow-up.")
    ] = False
    smoothing: Annotated[
        Literal["separate", "shared"] | None,
        about("Each spline hazard has its own smoothing SD (default for up to 10 of them), or all share one."),
    ] = None
    prior_smoothing: Annotated[
        str | None, about("For the SD of a spline hazard's random walk (default halfnormal(1)).")
    ] = None
    prior_shape: Annotated[str | None, about("For a parametric hazard's log shape, such as normal(0,2).")] = None
    min_events: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        about("The events that a study needs for its shape (default: 5 a parameter, in accelerated families)."),
    ] = None
    extrapolate: Annotated[
        Literal["average", "last"],
        about(
            "Past the follow-up a spline hazard keeps its average over the last fifth of the events (default), or its "
            "last level, which rests on few patients.",
            after_fit=True,
        ),
    ] = "average"
    horizon: Annotated[
        Annotated[float, Meta(gt=0, le=1e15)] | None,
        about(
            "The time up to which mean survival is taken (default: the shortest follow-up, rounded down).",
            after_fit=True,
        ),
    ] = None
    discount: Annotated[
        Annotated[float, Meta(ge=0, lt=0.5)] | None,
        about("The yearly rate that discounts mean survival, such as 0.035; needs --time-unit.", after_fit=True),
    ] = None
    time_unit: Annotated[
        Literal["days", "weeks", "months", "years"] | None,
        about("What the survival times are counted in.", after_fit=True),
    ] = None
    survival_in: Annotated[
        str | None,
        about("The study whose baseline hazard absolute survival is given for (default: each study).", after_fit=True),
    ] = None
    baseline_arm: Annotated[
        str | None,
        about(
            "Under random effects, curves start from a study's arm on this treatment (default: the mean of its arms).",
            after_fit=True,
        ),
    ] = None
    show_levels: Annotated[
        bool,
        about(
            "Where there is no one ratio, also show the differences in the curves' level on the link scale. They "
            "depend on how the shape is written, so they compare no treatments.",
            after_fit=True,
        ),
    ] = False

    @property
    def is_spline(self) -> bool:
        """A piecewise constant hazard is a spline of degree 0."""
        return self.hazard in ("mspline", "piecewise-exponential")

    @property
    def is_accelerated(self) -> bool:
        """Whether treatments change the speed of time, and not the hazard."""
        return self.hazard in ("log-normal", "log-logistic", "gamma", "generalised-gamma")

    @property
    def has_spread(self) -> bool:
        """Whether a parameter sets the spread of log times, which sparse or tied data may leave without bounds."""
        return self.is_accelerated or self.hazard == "weibull"
