"""How much the priors matter: refits under others, and tau's prior against its posterior."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.analyses.refits import Refit, refit_ess, spec_for_refit
from nmafit.analyses.shifts import shift_tables
from nmafit.errors import InputError
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.empirical import SOURCES
from nmafit.model.outcomes.scale import effect_unit
from nmafit.model.priors import distribution
from nmafit.results.columns import make_table
from nmafit.spec.options import Options, about
from nmafit.table import Table

PRIOR_ESS = 4000
LEVELS = {"q025": 0.025, "median": 0.5, "q975": 0.975}
BINS = 40


def prior_tables(fit: Fitted, for_tau: Sequence[str] = (), for_effects: Sequence[str] = ()) -> dict[str, Table]:
    """With no alternatives given, a standard set on the outcome's own scale."""
    if for_tau and fit.spec.effects == "common":
        raise InputError("--try-tau needs random effects: a common effect has no tau.", option="try_tau")
    if not (for_tau or for_effects):
        for_tau, for_effects = _usual_alternatives(fit)
    refits = [Refit(f"tau ~ {text}", fit.network, spec_for_refit(fit, prior_tau=text)) for text in for_tau]
    refits += [Refit(f"effects ~ {text}", fit.network, spec_for_refit(fit, prior_effect=text)) for text in for_effects]
    priors, effects = shift_tables(fit, refits, refit_ess(fit, PRIOR_ESS), "prior", "(as fitted)")
    return {"priors": priors.replace(title="Under other priors"), "effects": effects, **heterogeneity_tables(fit)}


def heterogeneity_tables(fit: Fitted) -> dict[str, Table]:
    quantiles, densities = [], []
    for quantity in fit.model.quantities:
        if quantity.group != "heterogeneity" or not isinstance(quantity.source, int):
            continue
        draws, name = fit.draws_of(quantity).ravel(), {"parameter": quantity.name}
        grid, mass = distribution(fit.model.problem.hyperparameters[quantity.source], 40_001)
        levels = list(LEVELS.values())
        for which, values in (("prior", np.interp(levels, mass, grid)), ("posterior", np.quantile(draws, levels))):
            quantiles.append({**name, "distribution": which, **dict(zip(LEVELS, values, strict=True))})
        edges = np.linspace(0, 1.3 * np.quantile(draws, 0.995), BINS + 1)
        prior, posterior = np.diff(np.interp(edges, grid, mass)), np.histogram(draws, edges)[0] / len(draws)
        densities += [
            {**name, "tau": middle, "prior": before / edges[1], "posterior": after / edges[1]}
            for middle, before, after in zip(edges[1:] - edges[1] / 2, prior, posterior, strict=True)
        ]
    if not quantiles:
        return {}
    return {
        "tau": make_table("Heterogeneity: prior and posterior", quantiles),
        "tau_density": make_table("Heterogeneity: prior and posterior density", densities),
    }


def _usual_alternatives(fit: Fitted) -> tuple[list[str], list[str]]:
    model = fit.model
    unit = effect_unit(model.network, model.outcome, np.ones(len(model.network.studies), bool))
    half, one, two, five, hundred = (f"{float(f'{times * unit:.2g}'):g}" for times in (0.5, 1, 2, 5, 100))
    for_tau = [f"halfnormal({half})", f"halfcauchy({one})", f"uniform(0,{five})"]
    for_tau += [f"{name}(any)" for name, source in SOURCES.items() if source.measure == model.outcome.measure.name]
    for_effects = [f"normal(0,{two})", f"normal(0,{hundred})"]
    return for_tau if fit.spec.effects == "random" else [], for_effects


LITTLE_LEARNED = 0.7
"""The posterior interval's width as a share of the prior's, above which the data say little about tau."""


class Alternatives(Options, frozen=True):
    try_tau: Annotated[
        tuple[str, ...],
        about("A prior for tau to refit under, such as turner(mortality,drug-placebo); may be repeated."),
    ] = ()
    try_effect: Annotated[tuple[str, ...], about("A prior for the effects to refit under; may be repeated.")] = ()


def run(subject: LazyFit, options: Alternatives) -> Answer:
    from nmafit.analyses.shifts import shift_findings

    tables = prior_tables(subject.fit, options.try_tau, options.try_effect)
    findings = shift_findings(tables["priors"], "prior", "The prior {}")
    rows = tables["tau"].rows() if "tau" in tables else []
    for prior, posterior in zip(rows[::2], rows[1::2], strict=True):
        share = (posterior["q975"] - posterior["q025"]) / (prior["q975"] - prior["q025"])
        if LITTLE_LEARNED < share < 1 / LITTLE_LEARNED and prior["q025"] < posterior["median"] < prior["q975"]:
            findings += (
                f"The data say little about {prior['parameter']}: its interval is {share:.0%} as wide as the prior's.",
            )
        elif not prior["q025"] < posterior["median"] < prior["q975"]:
            findings += (f"The posterior median of {prior['parameter']} lies outside its prior's 95% interval.",)
    return Answer(tables, findings, plotted=("tau_density",))
