"""Survival and hazard curves."""

from typing import Annotated

from msgspec import Meta

from nmafit.analyses.answer import Answer
from nmafit.errors import InputError
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options, about
from nmafit.table import Table, show


class Curves(Options, frozen=True):
    times: Annotated[
        Annotated[tuple[Annotated[float, Meta(ge=0, le=1e15)], ...], Meta(max_length=2000)],
        about("The times at which to give the curves (default: even steps).", commas=True),
    ] = ()


def run(subject: LazyFit, options: Curves) -> Answer:
    network = subject.network
    if network.kind != "survival":
        raise InputError(
            f"Curves need survival times, but {network.source} has a {network.kind} outcome.", source=network.source
        )
    from nmafit.results.families.survival.curve_tables import curve_tables

    tables = curve_tables(subject.fit, options.times)
    # Stated times are there to be read.
    plotted = ("fitted", "kaplan_meier", *(() if options.times else ("curves", "hazard_ratios")))
    return Answer(tables, _findings(tables["restricted_mean"]), plotted=plotted)


def _findings(means: Table) -> tuple[str, ...]:
    """For the last population, which is the target if there is one."""
    return tuple(
        f"{means.title} in {row['population']} is {show(abs(row['difference']))} "
        f"{'longer' if row['difference'] > 0 else 'shorter'} on {row['treatment']} than on {row['against']} "
        f"(95% interval of the difference {show(row['difference_q025'])} to {show(row['difference_q975'])}"
        f"{'; extrapolated' * row['extrapolated']}{'; ' + row['caveat'] if row.get('caveat') else ''})."
        for row in means.rows()
        if row["against"] and row["population"] == means["population"][-1]
    )
