from typing import Annotated, Literal

from msgspec import Meta

from nmafit.analyses.answer import Answer
from nmafit.errors import InputError
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options, about

Level = Literal["across", "within", "interact"]
Candidates = Annotated[tuple[str, ...], about("The covariates to choose among by DIC.", commas=True)]
CLEAR_GAIN = 3.0


class Select(Options, frozen=True):
    candidates: Candidates = ()
    search: Annotated[
        Literal["forward", "all"], about("Add the best term until none helps (default), or score every model.")
    ] = "forward"
    levels: Annotated[
        tuple[Level, ...], about("Where a candidate may enter (default: across,within,interact).", commas=True)
    ] = ("across", "within", "interact")
    top: Annotated[Annotated[int, Meta(ge=1, le=200)], about("How many models to list (default 10).")] = 10


def run(subject: LazyFit, options: Select) -> Answer:
    from nmafit.analyses.sensitivity.select.tables import select

    if not options.candidates:
        raise InputError("Name the covariates to choose among, as in --candidates age,weight.", option="candidates")
    found = select(subject.network, subject.spec, options.candidates, options.levels, options.search, options.top)
    flags = [f"--{level} {','.join(found.best[level])}" for level in Select().levels if found.best[level]]
    chosen = " ".join(flags) if found.gain else "the one without any candidate"
    findings = [f"Of {found.models:,} models, the least DIC ({found.best['dic']:.1f}) is that of {chosen}."]
    if found.gain > 0:
        strength = ", which is too little to prefer it with confidence" * (found.gain < CLEAR_GAIN)
        findings.append(f"That is {found.gain:.1f} below the DIC without any candidate{strength}.")
    if found.failures:
        findings.append(f"{found.failures} models did not converge, and could not be chosen.")
    findings.append(
        "Results after selection are exploratory: intervals ignore the search, and chosen slopes tend to be too large."
    )
    return Answer(found.tables, tuple(findings), {"models": found.models, "best": found.best, "exploratory": True})
