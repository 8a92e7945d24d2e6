"""Effects, ranks and average outcomes by population."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.base import Measure
from nmafit.notices import rests_on_prior
from nmafit.results.columns import contrast_table, make_table
from nmafit.results.estimands import LinearEffects, effects_of
from nmafit.results.estimate import RATIOS, Estimate, summarise, summarise_contrasts
from nmafit.results.families import PartResults
from nmafit.results.families.population.outcomes import Predictor, combine_caveats, has_average_outcomes
from nmafit.results.families.population.populations import (
    Population,
    adjustment_of,
    crossing_caveats,
    has_treatment_effects,
    populations,
    predictor_rows,
    target_population,
)
from nmafit.results.ranks import LABELS, rank_treatments
from nmafit.table import Table


class PopulationEstimate(NamedTuple):
    """A treatment's effect against the reference, or its average outcome, in one population."""

    population: str
    treatment: str
    estimate: Estimate
    category: str | None = None
    """The threshold of an ordered outcome."""

    def labels(self) -> dict[str, str]:
        labels = {"population": self.population, "treatment": self.treatment}
        if self.category:
            labels["category"] = self.category
        return labels


class Marginal(NamedTuple):
    outcomes: list[PopulationEstimate]
    effects: list[PopulationEstimate]
    """Contrasts of the links of those outcomes."""
    notes: list[str]


def population_results(fit: Fitted) -> PartResults:
    """What `nmafit fit` shows: the target if there is one, and otherwise the conditional effects in each study."""
    tables = {"covariates": covariate_table(fit)}
    # Where hazards are not proportional, an effect on the link scale is no result in any population.
    if has_treatment_effects(fit) and isinstance(effects_of(fit), LinearEffects):
        target = target_population(fit)
        chosen = [target] if target else populations(fit)
        tables["conditional_effects"] = conditional_table(fit, conditional_effects(fit, chosen))
        if target:
            tables |= marginal_tables(fit, marginal_results(fit, chosen))
        if target and fit.spec.better:
            tables["population_ranks"] = population_ranks(fit, chosen)
    return PartResults(tables)


def covariate_table(fit: Fitted) -> Table:
    """Each covariate's centre and SD and, where arms are integrated over, its distribution and correlations."""
    adjustment = adjustment_of(fit)
    names = adjustment.covariates.names
    correlation_columns = [f"r({name})" for name in names]
    rows = []
    for index, name in enumerate(names):
        row: dict[str, Any] = {"covariate": name, "centre": adjustment.centre[index], "sd": adjustment.unit[index]}
        if adjustment.integrated.any() and not fit.model.outcome.has_units:
            row["margin"] = adjustment.copula.margins[index].family
            row |= dict(zip(correlation_columns, adjustment.copula.correlation[index], strict=True))
        rows.append(row)
    return Table.of("Covariates", rows, labels={column: column for column in correlation_columns})


def population_table(fit: Fitted, chosen: Sequence[Population]) -> Table:
    names = adjustment_of(fit).covariates.names
    rows = [
        {"population": population.name, "covariate": name, "mean": mean, "sd": sd}
        for population in chosen
        for name, mean, sd in zip(names, *population.moments, strict=True)
    ]
    return Table.of("Populations", rows)


def conditional_effects(fit: Fitted, chosen: Sequence[Population]) -> list[PopulationEstimate]:
    """The average of the patients' own effects, which is the effect at their mean covariates."""
    treatments, reference = fit.model.effect_names, fit.model.effect_index(fit.model.reference or "")
    others = np.delete(np.arange(len(treatments)), reference)
    effects = []
    for population in chosen:
        rows = predictor_rows(fit, population.mean)
        for treatment, estimate in zip(others, summarise_contrasts(fit, rows[others] - rows[reference]), strict=True):
            caveats = combine_caveats(estimate.caveats, crossing_caveats(fit, int(treatment), reference))
            effects.append(PopulationEstimate(population.name, treatments[treatment], estimate.with_caveats(caveats)))
    return effects


def conditional_table(fit: Fitted, effects: Sequence[PopulationEstimate]) -> Table:
    title = f"Conditional effects against {fit.model.reference}, by population"
    return _effect_table(title, fit.model.outcome.measure, effects)


def _effect_table(title: str, measure: Measure, effects: Sequence[PopulationEstimate]) -> Table:
    """An effect that rests on the prior gets no ratio, which would make an arbitrary size an absurd one."""
    labels, estimates = [effect.labels() for effect in effects], [effect.estimate for effect in effects]
    table = contrast_table(title, measure, labels, estimates)
    is_bounded = [not rests_on_prior(estimate.caveats) for estimate in estimates]
    ratios = {
        column: [ratio if bounded else None for ratio, bounded in zip(table[column], is_bounded, strict=True)]
        for column in RATIOS
        if column in table
    }
    return table.replace(columns=table.columns | ratios)


def population_ranks(fit: Fitted, chosen: Sequence[Population]) -> Table:
    """By the conditional effects."""
    rows, notes = [], []
    for population in chosen:
        model = replace(fit.model, effect_rows=predictor_rows(fit, population.mean))
        ranking = rank_treatments(LinearEffects(replace(fit, model=model)), fit.spec.better)
        rows += [{"population": population.name} | row for row in ranking.rows()]
        notes += ranking.notes()
    return make_table("Ranks, by population", rows, f"1 is best; {ranking.criterion}", dict.fromkeys(notes), LABELS)


def marginal_results(fit: Fitted, chosen: Sequence[Population]) -> Marginal:
    """Average outcomes, and effects as contrasts of those, in each population that has a baseline."""
    marginal = Marginal([], [], [])
    if not has_average_outcomes(fit):
        return marginal
    model, target = fit.model, target_population(fit)
    reference = model.effect_index(model.reference or "")
    for population in chosen:
        predictor = Predictor(fit, population)
        is_target = target is not None and target.study == population.study
        baseline = predictor.baseline(is_target)
        if baseline is None:
            continue
        if is_target:
            marginal.notes.append(f"The baseline of the {population.name} population is {baseline.source}.")
        averages = predictor.averages(baseline.level)
        paired = [combine_caveats(caveats, averages.caveats[reference]) for caveats in averages.caveats]
        for category, draws in averages.draws.items():
            is_risk = model.outcome.family.natural_scale == "risk"
            linked = predictor.link.forward(np.clip(draws, 1e-15, 1 - 1e-15) if is_risk else draws)
            outcomes, effects = summarise(draws, averages.caveats), summarise(linked - linked[reference], paired)
            for treatment, name in enumerate(model.effect_names):
                marginal.outcomes.append(PopulationEstimate(population.name, name, outcomes[treatment], category))
                if treatment != reference:
                    marginal.effects.append(PopulationEstimate(population.name, name, effects[treatment], category))
    return marginal


def marginal_tables(fit: Fitted, marginal: Marginal) -> dict[str, Table]:
    """None where no population has a baseline."""
    if not marginal.outcomes:
        return {}
    outcome = fit.model.outcome
    title = f"Marginal effects against {fit.model.reference}, by population"
    rows = (
        {**average.labels(), **average.estimate.cells(), "caveat": average.estimate.caveats}
        for average in marginal.outcomes
    )
    scale = str(outcome.family.natural_scale)
    return {
        "marginal_effects": _effect_table(title, outcome.measure, marginal.effects),
        "average_outcomes": make_table("Average outcomes, by population", rows, scale, marginal.notes),
    }
