"""What the user may say of the truth. Whatever they leave out is taken from the fit."""

from typing import Annotated

from msgspec import Meta

from nmafit.spec.options import Options, about

LARGEST = 1e12
Number = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
Spread = Annotated[float, Meta(ge=0, le=LARGEST)]


class StatedTruth(Options, frozen=True):
    true_effect: Annotated[
        dict[str, Number], about("TREATMENT=VALUE, against the reference on the link scale; may be repeated.")
    ] = {}  # noqa: RUF012 (msgspec copies it)
    true_tau: Annotated[Spread | None, about("The between-study SD of effects.")] = None
    true_baseline: Annotated[Number | None, about("The mean outcome on the control, on the link scale.")] = None
    true_baseline_sd: Annotated[Spread | None, about("The SD of study baselines.")] = None
    drift: Annotated[Number, about("What single-arm studies add to that baseline (default 0).")] = 0.0
    true_sigma: Annotated[
        Annotated[float, Meta(gt=0, le=LARGEST)] | None, about("The SD of normal patient rows within an arm.")
    ] = None
    true_across: Annotated[dict[str, Number], about("COVARIATE=SLOPE, as in --across.", commas=True)] = {}  # noqa: RUF012
    true_within: Annotated[dict[str, Number], about("COVARIATE=SLOPE, as in --within.", commas=True)] = {}  # noqa: RUF012
    true_regress: Annotated[dict[str, Number], about("COVARIATE=SLOPE, as in --regress.", commas=True)] = {}  # noqa: RUF012
    true_interact: Annotated[dict[str, Number], about("COVARIATE=SLOPE, as in --interact.", commas=True)] = {}  # noqa: RUF012
