"""What every presentation of one fit shows."""

from typing import Any
from weakref import WeakKeyDictionary

from nmafit.data.columns.problems import counted
from nmafit.fitting.fitted import Fitted
from nmafit.table import Table

LIKELIHOODS = {
    "binary": "binomial",
    "rate": "Poisson",
    "continuous": "normal",
    "contrast": "normal contrasts",
    "ordered": "ordered multinomial",
    "survival": "survival",
}
_known_tables: WeakKeyDictionary[Fitted, dict[str, Table]] = WeakKeyDictionary()


def bridged_studies(fit: Fitted) -> set[str]:
    span: Any = fit.model.extras.get("span")
    return {span.network.studies[study] for study in span.network.study[span.rows.any(1)]} if span else set()


def evidence_line(fit: Fitted) -> str:
    network = fit.model.network
    studies, treatments = len(network.studies), len(set(network.treatment.tolist()))
    line = f"{counted(studies, 'study', 'studies')}, {treatments} treatments, {len(network)} arms"
    count = len(bridged_studies(fit) - set(network.studies))
    return f"{line}, and {count} more joined by the bridge" if count else line


def model_line(fit: Fitted) -> str:
    outcome, kinds = fit.model.outcome, fit.model.network.kinds
    link = [f"{outcome.link} link"] if outcome.names_link else []
    mixed = ["with contrast studies"] if outcome.kind != "contrast" and "contrast" in kinds else []
    return ", ".join([LIKELIHOODS[outcome.kind], *link, *mixed, *fit.model.description])


def convergence_line(fit: Fitted) -> str:
    posterior = fit.posterior
    chains, draws, _ = posterior.theta.shape
    return (
        f"R-hat at most {posterior.worst_rhat:.3f}, bulk ESS at least {posterior.least_ess:,.0f} "
        f"({chains} chains of {draws:,} draws, seed {fit.spec.seed})"
    )


def family_tables(fit: Fitted) -> dict[str, Table]:
    """The tables that this fit's options or model call for, by their JSON key. Some need refits."""
    if fit not in _known_tables:
        _known_tables[fit] = _family_tables(fit)
    return _known_tables[fit]


def _family_tables(fit: Fitted) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    if fit.spec.better:
        from nmafit.results.ranks import ranks

        tables["ranks"] = ranks(fit)
    if fit.spec.bridge or "add-on" in fit.model.extras:
        from nmafit.results.families.bridge import bridge_tables

        tables |= bridge_tables(fit)
    if fit.spec.regression and not fit.spec.population.adjust:
        from nmafit.results.families.regression import regression_tables

        tables |= regression_tables(fit)
    if fit.spec.structure:
        from nmafit.results.families.structure import structure_tables

        tables |= structure_tables(fit)
    if fit.spec.consistency:
        from nmafit.results.families.inconsistency import inconsistency_tables

        tables |= inconsistency_tables(fit)
    if fit.spec.population:
        from nmafit.results.families.population import population_tables

        tables |= population_tables(fit)
    if fit.model.outcome.kind == "survival":
        from nmafit.results.families.survival import survival_tables

        tables |= survival_tables(fit)
    return tables
