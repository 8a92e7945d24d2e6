"""Median and restricted mean survival: as tables, and as draws for the economics."""

from typing import TYPE_CHECKING

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.survival.scope import ACCELERATION, discount_rate
from nmafit.notices import NOT_ESTIMABLE
from nmafit.results.columns import make_table
from nmafit.results.effects import relative_effects
from nmafit.results.estimate import STATISTICS
from nmafit.results.families import PartResults
from nmafit.results.families.survival.notes import extrapolation_note, population_notes
from nmafit.results.families.survival.predictions import Prediction, Predictor
from nmafit.results.untyped import Summary, posterior_cells, summary_cells
from nmafit.table import Table

if TYPE_CHECKING:
    from nmafit.results.outcomes import Outcomes


def survival_tables(fit: Fitted) -> dict[str, Table]:
    predictor = Predictor(fit)
    tables = summary_tables(predictor, [predictor.predictions(one) for one in predictor.populations])
    return {"time_ratios": _time_ratios(fit)} | tables if fit.model.outcome.measure == ACCELERATION else tables


def summary_tables(predictor: Predictor, by_population: list[list[Prediction]]) -> dict[str, Table]:
    fit = predictor.fit
    options, horizon = fit.spec.survival, horizon_of(predictor)
    medians, means = [], []
    for predictions in by_population:
        draws = {
            one.treatment: one.curve.restricted_mean(horizon, discount_rate(options))
            for one in predictions
            if one.curve
        }
        against, longest = comparator(fit, predictions), np.max(list(draws.values()), axis=0, initial=0)
        for one in predictions:
            median = _summary(one.curve.median() if one.curve else None)
            beyond = one.curve and not median["median"] <= one.followed_to
            medians.append(labelled(one, median | {"extrapolated": beyond}))
            difference = (
                draws[one.treatment] - draws[against.treatment]
                if one.curve and against and one is not against
                else None
            )
            mean = _summary(draws.get(one.treatment)) | {"extrapolated": one.curve and horizon > one.followed_to}
            mean["against"] = against.treatment if against and difference is not None else None
            mean |= posterior_cells("difference", _summary(difference))
            mean["p_longest"] = np.mean(draws[one.treatment] == longest) if one.curve and len(draws) > 1 else None
            means.append(labelled(one, mean))
    notes = population_notes(predictor)
    if any(row["extrapolated"] for row in medians + means):
        notes.append(extrapolation_note(fit))
    unreached = any(row["extrapolated"] and np.isnan(row["mean"]) for row in medians)
    empty = ["An empty figure means that survival may never fall to a half."] * unreached
    default = [] if options.horizon else ["The horizon is the shortest follow-up of these studies; --horizon sets it."]
    unit = options.time_unit or "in the data's unit of time"
    title = _measure(fit, horizon)
    return {
        "median_survival": make_table("Median survival", medians, unit, empty),
        "restricted_mean": make_table(
            title[0].upper() + title[1:], means, unit, default + notes, {"p_longest": "P(longest)"}
        ),
    }


def survival_outcomes(fit: Fitted) -> "Outcomes":
    """Joint draws of each treatment's restricted mean survival, in the one population that the options choose."""
    from nmafit.results.outcomes import Outcomes

    predictor, options = Predictor(fit), fit.spec.survival
    if predictor.chosen is None and len(predictor.studies) > 1:
        names = listing(predictor.network.studies[study] for study in predictor.studies)
        raise InputError(
            f"Absolute survival needs a baseline hazard: give --survival-in with one of {names}.", option="survival_in"
        )
    if not options.horizon:
        raise InputError(
            "Absolute survival is the mean up to a stated time: give --horizon, in the data's unit.", option="horizon"
        )
    population, treatments = predictor.populations[-1], predictor.network.treatments
    found = {one.treatment: one for one in predictor.predictions(population)}
    draws = np.full((len(treatments), predictor.theta.shape[1]), np.nan)
    for name, one in found.items():
        if one.curve:
            draws[treatments.index(name)] = one.curve.restricted_mean(options.horizon, discount_rate(options))
    notes = [f"Survival is for the population of {population.name}.", *population_notes(predictor)]
    if beyond := [
        f"{name} past {one.followed_to:.4g}"
        for name, one in found.items()
        if one.curve and options.horizon > one.followed_to
    ]:
        notes.append(f"Survival is extrapolated: {listing(beyond)}. {extrapolation_note(fit)}")
    caveats = tuple(found[name].caveat if name in found else NOT_ESTIMABLE.label for name in treatments)
    return Outcomes(treatments, draws, _measure(fit, options.horizon), caveats, fit.posterior.arms.kept, tuple(notes))


def horizon_of(predictor: Predictor) -> float:
    return predictor.fit.spec.survival.horizon or min(predictor.follow_up(one.study) for one in predictor.populations)


def comparator(fit: Fitted, predictions: list[Prediction]) -> Prediction | None:
    """The reference or, where that has no curve, the first treatment that has."""
    known = [one for one in predictions if one.curve]
    return next((one for one in known if one.treatment == fit.model.reference), known[0] if known else None)


def labelled(prediction: Prediction, cells: Summary) -> Summary:
    return {
        "population": prediction.population,
        "treatment": prediction.treatment,
        **cells,
        "caveat": prediction.caveat,
    }


def _measure(fit: Fitted, horizon: float) -> str:
    discount = fit.spec.survival.discount
    return f"restricted mean survival to {horizon:g}" + (
        f", discounted at {100 * discount:g}% a year" if discount else ""
    )


def _summary(draws: Floats | None) -> Summary:
    return dict.fromkeys(STATISTICS, np.nan) if draws is None else summary_cells(draws[None])[0]


def _time_ratios(fit: Fitted) -> Table:
    effects, flipped = relative_effects(fit), {"median": "ratio", "q025": "ratio_q975", "q975": "ratio_q025"}
    rows = [
        {"treatment": row["treatment"]}
        | {name: 1 / row[source] if row[source] else None for name, source in flipped.items()}
        | {"caveat": row.get("caveat", "")}
        for row in effects.rows()
    ]
    return make_table(f"Ratio of survival times against {fit.model.reference}", rows, "above 1 is longer")


def survival_results(fit: Fitted) -> PartResults:
    return PartResults(survival_tables(fit))
