from typing import Annotated

from msgspec import Meta

from nmafit.analyses.answer import Answer
from nmafit.analyses.checks.compare.analysis import Versus, changed_spec
from nmafit.analyses.sensitivity.select.analysis import Candidates
from nmafit.analyses.simulate.options import Chosen
from nmafit.errors import listing
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options, about
from nmafit.table import Table

BASE = "base"
ESS = 1000
"""Enough that a fit's own Monte Carlo error adds a thousandth to the variance of its estimates."""
NOMINAL = 0.95
CLEAR = 3
"""Monte Carlo errors, past which a bias or a shortfall in coverage is put into words."""
FEWEST = 30
"""Replicates, below which the Monte Carlo errors are themselves too rough for a verdict."""


class Simulate(Options, frozen=True):
    replicates: Annotated[
        Annotated[int, Meta(ge=2, le=100_000)], about("How many networks to simulate (default 200).")
    ] = 200
    versus: Versus = ()
    candidates: Candidates = ()
    estimates: Annotated[bool, about("Also list the estimates from each simulated network.")] = False
    truth: Chosen = Chosen()


def run(subject: LazyFit, options: Simulate) -> Answer:
    from nmafit.analyses.refits import refit_note
    from nmafit.analyses.simulate import performance
    from nmafit.analyses.simulate.competitors import competitors_of
    from nmafit.analyses.simulate.replicates import run_replicates
    from nmafit.analyses.simulate.truth import check_can_generate, choose_truth

    spec, ess = subject.spec, subject.spec.ess or ESS
    check_can_generate(subject.network, spec)
    specs = {BASE: spec} | {text: changed_spec(spec, text) for text in options.versus}
    competitors, notes = competitors_of(subject.network, specs, options.candidates)
    truth = choose_truth(subject.fit, options.truth)
    replicates = run_replicates(truth, competitors, options.replicates, ess, spec.seed)
    scale = truth.outcome.measure.name
    table = performance.performance_table(replicates, truth.values, scale)
    base = f"'{BASE}' is the model as given: {', '.join(subject.fit.model.description)}."
    tables = {
        "performance": table.replace(notes=(*table.notes, base, refit_note(ess), *notes)),
        "truth": truth.table,
        "failures": performance.failures_table(replicates),
        "selection": performance.selection_table(replicates, [name for name in competitors if name not in specs]),
        "estimates": performance.estimates_table(replicates, scale) if options.estimates else None,
    }
    findings = [_finding(table, model, options.replicates) for model in competitors]
    document = {
        "simulated": True,
        "replicates": len(replicates),
        "truth": truth.table.rows(),
        "performance": table.rows(),
    }
    return Answer({name: one for name, one in tables.items() if one}, tuple(findings), document)


def _finding(table: Table, model: str, count: int) -> str:
    own = [row for row in table.rows() if row["model"] == model and row["parameter"] != "tau"]
    judged = [row for row in own if row["used"] >= FEWEST]
    biased = [row["parameter"] for row in judged if abs(row["bias"]) > CLEAR * row["bias_mcse"]]
    short = [
        f"{row['parameter']} ({row['coverage']:.0%})"
        for row in judged
        if NOMINAL - row["coverage"] > CLEAR * (NOMINAL * (1 - NOMINAL) / row["used"]) ** 0.5
    ]
    parts = [f"is biased for {listing(biased)}"] * bool(biased) + [f"covers too seldom {listing(short)}"] * bool(short)
    if judged and not parts:
        parts.append("shows no bias or shortfall in coverage beyond Monte Carlo error")
    if few := [row["parameter"] for row in own if 0 < row["used"] < FEWEST]:
        parts.append(f"has too few results to judge {listing(few)}")
    if lost := [f"{row['parameter']} ({row['not_estimable']:,} times)" for row in own if row["not_estimable"]]:
        parts.append(f"could not estimate {listing(lost)}")
    if failed := own[0]["failed"]:
        parts.append(f"gave no result {failed:,} times, so its figures describe only the other networks")
    return f"In {count:,} simulated networks, '{model}' {'; it '.join(parts)}."
