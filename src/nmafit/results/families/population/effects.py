"""Tables of effects and outcomes by population."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.model.links import LINKS
from nmafit.notices import NOT_ESTIMABLE, Caveats
from nmafit.results.columns import make_table
from nmafit.results.estimate import STATISTICS
from nmafit.results.families import PartResults
from nmafit.results.families.population.outcomes import MEASURES, Predictor, merged
from nmafit.results.families.population.populations import (
    Population,
    adjustment_of,
    has_treatment_effects,
    populations,
    predictor_rows,
    target_population,
)
from nmafit.results.ranks import ranks
from nmafit.results.untyped import Summary, contrast_cells, contrast_table_of_cells, summary_cells
from nmafit.table import Table, show


def population_tables(fit: Fitted) -> dict[str, Table]:
    """What `nmafit fit` shows: the target if there is one, and otherwise the conditional effects in each study."""
    tables = {"covariates": covariate_table(fit)}
    if has_treatment_effects(fit):
        target = target_population(fit)
        tables["conditional_effects"] = conditional_effects(fit, [target] if target else populations(fit))
        if target:
            tables |= marginal_tables(fit, [target])
        if target and fit.spec.better:
            tables["population_ranks"] = population_ranks(fit, [target])
    return tables


def covariate_table(fit: Fitted) -> Table:
    adjustment = adjustment_of(fit)
    covariates = adjustment.covariates
    rows: list[Summary] = [
        {"covariate": name, "centre": centre, "sd": sd}
        for name, centre, sd in zip(covariates.names, adjustment.centre, adjustment.unit, strict=True)
    ]
    if adjustment.integrated.any() and not fit.model.outcome.has_units:
        for row, margin, correlations in zip(
            rows, adjustment.copula.margins, adjustment.copula.correlation, strict=True
        ):
            row["margin"] = margin.family
            row |= {f"r({name})": value for name, value in zip(covariates.names, correlations, strict=True)}
    return Table.of("Covariates", rows, labels={f"r({name})": f"r({name})" for name in covariates.names})


def population_table(fit: Fitted, chosen: Sequence[Population]) -> Table:
    names = adjustment_of(fit).covariates.names
    rows = [
        {"population": one.name, "covariate": name, "mean": mean, "sd": sd}
        for one in chosen
        for name, mean, sd in zip(names, *one.moments, strict=True)
    ]
    return Table.of("Populations", rows)


def population_findings(conditional: Table) -> tuple[str, ...]:
    """Names the effect that depends most on the population."""
    by_treatment: dict[str, list[Summary]] = {}
    for row in conditional.rows():
        if row["mean"] is not None:
            by_treatment.setdefault(row["treatment"], []).append(row)
    ranked = [sorted(rows, key=itemgetter("mean")) for rows in by_treatment.values()]
    if not ranked:
        return ("No effect is estimable in these populations.",)
    low, high = max(((rows[0], rows[-1]) for rows in ranked), key=lambda ends: ends[1]["mean"] - ends[0]["mean"])
    if low["mean"] == high["mean"]:
        return ("The conditional effects are the same in every population.",)
    return (
        f"The population matters most to {low['treatment']}, whose conditional {conditional.scale} runs from "
        f"{show(low['mean'])} in {low['population']} to {show(high['mean'])} in {high['population']}.",
    )


def conditional_effects(fit: Fitted, chosen: Sequence[Population]) -> Table:
    """The average of the patients' own effects, which is the effect at their mean covariates."""
    treatments, reference = fit.model.effect_names, fit.model.effect_index(fit.model.reference or "")
    others = np.delete(np.arange(len(treatments)), reference)
    names: list[Summary] = [{"population": one.name, "treatment": treatments[own]} for one in chosen for own in others]
    rows = np.array([predictor_rows(fit, one.mean) for one in chosen])
    contrasts = (rows[:, others] - rows[:, [reference]]).reshape(len(names), -1)
    title = f"Conditional effects against {fit.model.reference}, by population"
    return contrast_table_of_cells(fit, title, names, contrast_cells(fit, contrasts))


def population_ranks(fit: Fitted, chosen: Sequence[Population]) -> Table:
    """By the conditional effects."""
    tables = {
        one.name: ranks(replace(fit, model=replace(fit.model, effect_rows=predictor_rows(fit, one.mean))))
        for one in chosen
    }
    rows = [{"population": name} | row for name, table in tables.items() for row in table.rows()]
    last = tables[chosen[-1].name]
    notes = dict.fromkeys(note for table in tables.values() for note in table.notes)
    return make_table("Ranks, by population", rows, last.scale, notes, last.labels)


def marginal_tables(fit: Fitted, chosen: Sequence[Population]) -> dict[str, Table]:
    """Average outcomes, and effects as contrasts of those, in each population that has a baseline."""
    model, target = fit.model, target_population(fit)
    if model.outcome.kind not in MEASURES:
        return {}
    reference, link = model.effect_index(model.reference or ""), LINKS[model.outcome.link]
    outcomes: list[Summary] = []
    names: list[Summary] = []
    effects: list[Summary] = []
    notes = []
    for population in chosen:
        predictor = Predictor(fit, population)
        is_target = target is not None and target.study == population.study
        if not (level := predictor.own_level(is_target)):
            continue
        averages = predictor.averages(*level)
        notes += [f"The baseline of the {population.name} population is {averages.baseline}."] * is_target
        paired = [merged([caveat, averages.caveats[reference]]) for caveat in averages.caveats]
        for category, draws in averages.draws.items():
            linked = link.forward(np.clip(draws, 1e-15, 1 - 1e-15) if MEASURES[model.outcome.kind] == "risk" else draws)
            both = zip(_summaries(draws, averages.caveats), _summaries(linked - linked[reference], paired), strict=True)
            for treatment, (outcome, effect) in zip(model.effect_names, both, strict=True):
                name = {"population": population.name, "treatment": treatment} | (
                    {"category": category} if category else {}
                )
                outcomes.append(name | outcome)
                if treatment != model.reference:
                    names.append(name)
                    effects.append(effect)
    if not outcomes:
        return {}
    absolute = make_table("Average outcomes, by population", outcomes, MEASURES[model.outcome.kind], notes)
    return {
        "marginal_effects": contrast_table_of_cells(
            fit, f"Marginal effects against {model.reference}, by population", names, effects
        ),
        "average_outcomes": absolute,
    }


def _summaries(draws: Floats, caveats: list[Caveats]) -> Iterator[Summary]:
    for summary, caveat in zip(summary_cells(draws), caveats, strict=True):
        yield (dict.fromkeys(STATISTICS) if NOT_ESTIMABLE in caveat else summary) | {"caveat": caveat}


def population_results(fit: Fitted) -> PartResults:
    return PartResults(population_tables(fit))
