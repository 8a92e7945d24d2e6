"""The options of covariate selection."""

from typing import Annotated, Literal

from msgspec import Meta

from nmafit.analyses.answer import Answer
from nmafit.analyses.sensitivity.select.selection import select
from nmafit.errors import InputError
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options, about

Level = Literal["across", "within", "interact"]
Candidates = Annotated[tuple[str, ...], about("The covariates to choose among by DIC.", commas=True)]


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
    if not options.candidates:
        raise InputError("Name the covariates to choose among, as in --candidates age,weight.", option="candidates")
    selection = select(subject.network, subject.spec, options.candidates, options.levels, options.search, options.top)
    return Answer.of(selection)
