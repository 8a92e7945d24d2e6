"""Each treatment's average outcome in a population."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.errors import InputError, unknown
from nmafit.fitting.fitted import Fitted
from nmafit.model.covariates.adjustment.target import stated_baseline
from nmafit.model.links import LINKS
from nmafit.model.priors import Prior
from nmafit.notices import NOT_ESTIMABLE, Caveats, join_caveats
from nmafit.results.families.ordered import cutpoint_draws
from nmafit.results.families.population.populations import (
    Level,
    Population,
    kept_theta,
    predictor_rows,
    study_level,
    target_population,
)
from nmafit.results.outcomes import Outcomes

MEASURES = {"binary": "risk", "ordered": "risk", "rate": "rate", "continuous": "mean"}
NODES = 48


class Spread(NamedTuple):
    """How a population's predictors lie about that at its mean covariates."""

    nodes: Floats
    """(nodes, draws)"""
    weights: Floats


class Averages(NamedTuple):
    draws: dict[str | None, Floats]
    """(treatments, draws), for each threshold of an ordered outcome, or else under None."""
    caveats: list[Caveats]
    baseline: str
    """Where it came from."""


class Predictor:
    """Averages the model's outcome over one population."""

    def __init__(self, fit: Fitted, population: Population) -> None:
        if fit.model.outcome.kind not in MEASURES:
            raise InputError(f"Average outcomes by population are for {', '.join(MEASURES)} outcomes.")
        self.fit, self.population, self.theta = fit, population, kept_theta(fit)
        self.link = LINKS[fit.model.outcome.link]
        self.rows = predictor_rows(fit, population.mean)
        self._spreads: dict[bytes, Spread] = {}

    def _spread(self, treatment: int) -> Spread:
        adjustment, outcome = self.population.adjustment, self.fit.model.outcome
        key = adjustment.terms.applies[treatment].tobytes()
        if outcome.has_units:
            return Spread(np.zeros((1, 1)), np.ones(1))
        if key not in self._spreads:
            rows = adjustment.spread_rows(self.population.points, treatment, self.population.mean)
            away = self.theta[adjustment.columns].T @ rows.T
            is_rate = outcome.kind == "rate"
            self._spreads[key] = Spread(np.log(np.exp(away).mean(1))[None], np.ones(1)) if is_rate else _grouped(away)
        return self._spreads[key]

    def average(self, treatment: int, at_mean: Floats) -> Floats:
        nodes, weights = self._spread(treatment)
        return weights @ self.link.inverse(at_mean + nodes)

    def level_for(self, treatment: int, goal: Floats) -> Level:
        """The level at which this treatment's average outcome is `goal`, on the link scale."""
        at_mean = goal.copy()
        for _ in range(500):  # averaging only flattens a link, so no step overshoots
            step = goal - self.link.forward(self.average(treatment, at_mean))
            at_mean += step
            if not np.abs(step).max() > 1e-7:
                break
        return Level(at_mean, self.rows[treatment])

    def own_level(self, is_target: bool) -> tuple[Level, str] | None:
        """From the options for a target, or else from the population's own study, with a phrase that says so."""
        fit, network, options = self.fit, self.fit.model.network, self.fit.spec.population
        stated = stated_baseline(network, options) if is_target else None
        if not isinstance(stated, Prior):
            study = self.population.study if stated is None else stated
            if study is None or network.kinds[study] == "contrast":
                return None
            return study_level(fit, study), f"that of {network.studies[study]}"
        treatment = network.treatment_index(options.target_treatment or fit.model.reference or "")
        rng, (first, second), count = fit.generator("target baseline"), stated.values, len(self.theta.T)
        if stated.family == "beta":
            goal = self.link.forward(np.clip(rng.beta(first, second, count), 1e-12, 1 - 1e-12))
            return self.level_for(treatment, goal), f"an average risk of {stated} on {network.treatments[treatment]}"
        phrase = f"{stated} on the link scale, for {network.treatments[treatment]} at the covariates' centre"
        return Level(first + second * rng.standard_normal(count), fit.model.effect_rows[treatment]), phrase

    def averages(self, level: Level, baseline: str) -> Averages:
        fit, adjustment = self.fit, self.population.adjustment
        rows = self.rows - level.row
        at_mean, caveats = level.draws + rows @ self.theta, fit.model.caveats_of(rows)
        if not fit.model.outcome.has_units:  # the average then depends on every slope, even at the centre
            slopes = np.zeros((len(adjustment.unit), rows.shape[1]))
            for treatment in range(len(rows)):
                slopes[:, adjustment.columns] = adjustment.rows(
                    np.diag(self.population.moments.sd), treatment, np.zeros(1)
                )
                caveats[treatment] = merged([caveats[treatment], *fit.model.caveats_of(slopes)])
        cutpoints: dict[str | None, Floats] = {None: np.zeros(1)}
        if fit.model.outcome.kind == "ordered":
            cutpoints = {name: own.ravel()[fit.posterior.arms.kept] for name, own in cutpoint_draws(fit).items()}
        draws = {name: np.full(at_mean.shape, np.nan) for name in cutpoints}
        for treatment in np.flatnonzero([NOT_ESTIMABLE not in attached for attached in caveats]).tolist():
            for name, cutpoint in cutpoints.items():
                draws[name][treatment] = self.average(treatment, at_mean[treatment] - cutpoint)
        return Averages(draws, caveats, baseline)


def merged(caveats: list[Caveats]) -> Caveats:
    joined = join_caveats(*caveats)
    return (NOT_ESTIMABLE,) if NOT_ESTIMABLE in joined else joined


def _grouped(away: Floats) -> Spread:
    """Sorted groups' means, stretched to keep the variance: far fewer risks to work out, for no visible error."""
    count = away.shape[1]
    if count <= NODES:
        return Spread(away.T, np.full(count, 1 / count))
    # Groups are smaller in the tails, where the predictors lie further apart.
    edges = np.unique(np.round(count * np.sin(np.linspace(0, np.pi / 2, NODES + 1)) ** 2).astype(np.intp))
    sizes = np.diff(edges)
    away.sort(axis=1)
    nodes, weights = (np.add.reduceat(away, edges[:-1], axis=1) / sizes).T, sizes / count
    nodes *= np.sqrt(np.einsum("dp,dp->d", away, away) / count / np.maximum(weights @ nodes**2, 1e-300))
    return Spread(np.ascontiguousarray(nodes), weights)


def population_outcomes(
    fit: Fitted, baseline: Floats | None = None, treatment: int = 0, category: str | None = None
) -> Outcomes:
    """In the target population. `baseline` has, for every draw, the link of `treatment`'s average outcome there."""
    population, model, kept = target_population(fit), fit.model, fit.posterior.arms.kept
    if population is None:
        raise InputError(
            "Under --adjust, absolute outcomes belong to a population: give --target or --target-study.",
            option="adjust",
        )
    predictor = Predictor(fit, population)
    if baseline is None:
        level = predictor.own_level(is_target=True)
    elif fit.spec.population.target_baseline:
        raise InputError("The baseline is given twice: leave out --target-baseline.", option="target_baseline")
    else:
        level = predictor.level_for(treatment, baseline[kept]), f"the stated average on {model.effect_names[treatment]}"
    if level is None:
        raise InputError("The target population has no baseline: give --target-baseline.", option="target_baseline")
    averages = predictor.averages(*level)
    category = category or next(iter(averages.draws))
    if category not in averages.draws:
        raise unknown("threshold", str(category), filter(None, averages.draws))
    measure = f"risk of reaching {category}" if category else MEASURES[model.outcome.kind]
    note = f"Outcomes are averages over the {population.name} population; the baseline is {averages.baseline}."
    inputs = {
        "effects": (model.effect_rows @ predictor.theta)[model.effect_rows.any(1)],
        "slopes": predictor.theta[population.adjustment.columns],
        "baseline": level[0].draws[None],
    }
    return Outcomes(
        model.effect_names, averages.draws[category], measure, tuple(averages.caveats), kept, (note,), inputs
    )
