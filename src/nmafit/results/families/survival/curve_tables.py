"""Survival and hazard over time, with the Kaplan-Meier estimates that they are judged against."""

import numpy as np
from msgspec.structs import replace

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.results.columns import make_table
from nmafit.results.families.survival.kaplan_meier import kaplan_meier
from nmafit.results.families.survival.notes import extrapolation_note, population_notes
from nmafit.results.families.survival.predictions import Prediction, Predictor
from nmafit.results.families.survival.summaries import comparator, labelled, summary_tables
from nmafit.results.untyped import Summary, posterior_cells, summary_cells
from nmafit.table import Table

STEPS = 60


def curve_tables(fit: Fitted, times: tuple[float, ...] = ()) -> dict[str, Table]:
    """By default, curves run in even steps to the horizon, if one is given, or to the end of each study."""
    predictor = Predictor(fit)
    by_population = [predictor.predictions(one) for one in predictor.populations]
    curves, ratios = [], []
    for population, predictions in zip(predictor.populations, by_population, strict=True):
        end = fit.spec.survival.horizon or predictor.follow_up(population.study)
        grid = np.unique(times) if times else np.linspace(0, end, STEPS + 1)
        hazards = {one.treatment: one.curve.hazard(grid) for one in predictions if one.curve}
        against = comparator(fit, predictions)
        for one in predictions:
            if not (one.curve and against):
                continue
            cells = _over_time(grid, survival=one.curve.survival(grid), hazard=hazards[one.treatment])
            curves += _marked(one, cells, one.followed_to)
            if one is not against:
                with np.errstate(divide="ignore", invalid="ignore"):
                    cells = _over_time(grid, ratio=hazards[one.treatment] / hazards[against.treatment])
                cells = [{"against": against.treatment} | cell for cell in cells if cell["time"]]
                ratios += _marked(one, cells, min(one.followed_to, against.followed_to))
    notes = population_notes(predictor) + [extrapolation_note(fit)] * any(row["extrapolated"] for row in curves)
    over_time = {
        "curves": make_table("Survival and hazard", curves, "posterior medians", notes),
        "hazard_ratios": make_table("Ratio of hazards over time, among those who survive", ratios, "posterior medians"),
        **_arm_tables(predictor),
    }
    if unit := fit.spec.survival.time_unit:
        for key, table in over_time.items():
            over_time[key] = replace(table, labels={**table.labels, "time": f"Time ({unit})"})
    return summary_tables(predictor, by_population) | over_time


def _arm_tables(predictor: Predictor) -> dict[str, Table]:
    network, fitted, observed = predictor.network, [], []
    for arm in predictor.strata:
        if predictor.chosen not in (None, network.study[arm]):
            continue
        label = {"study": network.studies[network.study[arm]], "treatment": network.treatments[network.treatment[arm]]}
        grid = np.linspace(0, predictor.last_times[arm], STEPS + 1)
        fitted += [label | cell for cell in _over_time(grid, survival=predictor.fitted(arm).survival(grid))]
        steps = kaplan_meier(predictor.records.of_arms(np.array([arm])))
        observed += [label | dict(zip(steps._fields, row, strict=True)) for row in np.transpose(steps).tolist()]
    turnbull = ["With left or interval censoring this is Turnbull's estimate, which has no confidence interval."]
    notes = turnbull * bool(predictor.records.is_interval.any())
    return {
        "fitted": make_table("Fitted survival of each arm", fitted, "posterior medians"),
        "kaplan_meier": make_table("Kaplan-Meier estimates", observed, "95% confidence intervals", notes),
    }


def _over_time(times: Floats, **draws: Floats) -> list[Summary]:
    cells: list[Summary] = [{"time": time} for time in times.tolist()]
    for name, values in draws.items():
        with np.errstate(invalid="ignore", over="ignore"):
            summaries = summary_cells(np.where(np.isfinite(values), values, np.nan).T)
        for cell, summary in zip(cells, summaries, strict=True):
            cell |= posterior_cells(name, summary) | {name: summary["median"]}
    return cells


def _marked(prediction: Prediction, cells: list[Summary], followed_to: float) -> list[Summary]:
    return [labelled(prediction, cell | {"extrapolated": cell["time"] > followed_to}) for cell in cells]
