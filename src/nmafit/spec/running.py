"""Where batches of fits run. It never changes a number, so it is no part of the specification."""

from typing import Annotated

from msgspec import Meta

from nmafit.spec.options import Options, about


class Running(Options, frozen=True):
    workers: Annotated[
        Annotated[int, Meta(ge=1)] | None, about("Processes for refits (default: every core, if that pays).")
    ] = None
    scheduler: Annotated[
        str | None, about("The address of a Dask scheduler to run refits on; the data are sent there.")
    ] = None
    resume: Annotated[str | None, about("A folder that keeps finished refits, so that a stopped run can go on.")] = None
