import math
from typing import Annotated

from msgspec import Meta

from nmafit.analyses.answer import Answer
from nmafit.errors import InputError
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options, about


class Margin(Options, frozen=True):
    margin: Annotated[
        Annotated[float, Meta(ge=-1e15, le=1e15)] | None, about("The least effect that matters, on the link scale.")
    ] = None
    margin_ratio: Annotated[
        Annotated[float, Meta(gt=0, le=1e15)] | None, about("The same as a ratio, such as 1.25 or 0.8.")
    ] = None


def run(subject: LazyFit, options: Margin) -> Answer:
    from nmafit.analyses.effects.new_study import margin_probabilities

    if (options.margin is None) == (options.margin_ratio is None):
        raise InputError("Give one of --margin (on the link scale) and --margin-ratio.", option="margin")
    outcome = subject.fit.model.outcome
    if options.margin_ratio and not outcome.ratio:
        raise InputError(
            f"--margin-ratio does not suit the {outcome.measure.name}, which is no ratio: use --margin.",
            option="margin_ratio",
        )
    margin = math.log(options.margin_ratio) if options.margin_ratio else options.margin or 0.0
    return Answer({"margin": margin_probabilities(subject.fit, margin)}, document={"margin": abs(margin)})
