"""Each treatment's average outcome in a population (Phillippo et al. 2020)."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats
from nmafit.distributions import Distribution
from nmafit.errors import InputError, unknown
from nmafit.fitting.fitted import Fitted
from nmafit.model.covariates.adjustment.target import stated_baseline
from nmafit.model.links import LINKS
from nmafit.notices import NOT_ESTIMABLE, Caveats, join_caveats
from nmafit.results.families.ordered import cutpoint_draws
from nmafit.results.families.population.populations import (
    Level,
    Population,
    crossing_caveats,
    kept_theta,
    predictor_rows,
    study_level,
    target_population,
)
from nmafit.results.outcomes import Outcomes

NODES = 48
"""The most points over which a risk is averaged in each draw."""
MAX_STEPS = 500


def has_average_outcomes(fit: Fitted) -> bool:
    """Whether a patient's outcome is one number, which can be averaged over a population."""
    return fit.model.outcome.family.natural_scale in ("risk", "rate", "mean")


class Spread(NamedTuple):
    """How a population's predictors lie about that at its mean covariates."""

    nodes: Floats
    """(nodes, draws)"""
    weights: Floats
    """(nodes,), which add up to 1."""


class PopulationBaseline(NamedTuple):
    level: Level
    source: str
    """Ends the sentence "The baseline is ..."."""


class Averages(NamedTuple):
    draws: dict[str | None, Floats]
    """(treatments, draws), for each threshold of an ordered outcome, or else under None."""
    caveats: list[Caveats]
    """For each treatment."""


class Predictor:
    """Averages the model's outcome over one population. Draws are those of `posterior.arms.kept`."""

    def __init__(self, fit: Fitted, population: Population) -> None:
        if not has_average_outcomes(fit):
            raise InputError("Average outcomes by population are for binary, ordered, rate and continuous outcomes.")
        self.fit, self.population, self.theta = fit, population, kept_theta(fit)
        self.link = LINKS[fit.model.outcome.link]
        self.rows = predictor_rows(fit, population.mean)
        self._spreads: dict[bytes, Spread] = {}

    def _spread(self, treatment: int) -> Spread:
        adjustment, outcome = self.population.adjustment, self.fit.model.outcome
        if outcome.has_units:  # under the identity link, the average is the outcome at the mean covariates
            return Spread(np.zeros((1, 1)), np.ones(1))
        key = adjustment.terms.applies[treatment].tobytes()  # treatments with the same interactions share it
        if key not in self._spreads:
            rows = adjustment.spread_rows(self.population.points, treatment, self.population.mean)
            deviations = self.theta[adjustment.columns].T @ rows.T
            if outcome.family.natural_scale == "rate":  # under the log link, one node is exact
                self._spreads[key] = Spread(np.log(np.exp(deviations).mean(1))[None], np.ones(1))
            else:
                self._spreads[key] = _grouped(deviations)
        return self._spreads[key]

    def average(self, treatment: int, at_mean: Floats) -> Floats:
        """(draws,): the average outcome, given the treatment's predictor (draws,) at the mean covariates."""
        nodes, weights = self._spread(treatment)
        return weights @ self.link.inverse(at_mean + nodes)

    def level_for(self, treatment: int, goal: Floats) -> Level:
        """The level at which this treatment's average outcome is `goal` (draws,), on the link scale."""
        at_mean = goal.copy()
        for _ in range(MAX_STEPS):  # averaging only flattens a link, so no step overshoots
            step = goal - self.link.forward(self.average(treatment, at_mean))
            at_mean += step
            if not np.abs(step).max() > 1e-7:
                break
        return Level(at_mean, self.rows[treatment], treatment)

    def baseline(self, is_target: bool) -> PopulationBaseline | None:
        """From the options for a target, or else from the population's own study. None if neither gives one."""
        network = self.fit.model.network
        stated = stated_baseline(network, self.fit.spec.population) if is_target else None
        if stated is not None and not isinstance(stated, int):
            return self._stated_baseline(Distribution(stated.family, stated.values))
        study = self.population.study if stated is None else stated
        if study is None or network.kinds[study] == "contrast":
            return None
        return PopulationBaseline(study_level(self.fit, study), f"that of {network.studies[study]}")

    def _stated_baseline(self, stated: Distribution) -> PopulationBaseline:
        fit, network = self.fit, self.fit.model.network
        treatment = network.treatment_index(fit.spec.population.target_treatment or fit.model.reference or "")
        name, draws = network.treatments[treatment], stated.draw(fit.generator("target baseline"), self.theta.shape[1])
        if stated.family == "beta":
            level = self.level_for(treatment, self.link.forward(np.clip(draws, 1e-12, 1 - 1e-12)))
            return PopulationBaseline(level, f"an average risk of {stated} on {name}")
        level = Level(draws, fit.model.effect_rows[treatment], treatment)
        return PopulationBaseline(level, f"{stated} on the link scale, for {name} at the covariates' centre")

    def averages(self, level: Level) -> Averages:
        """Every treatment's average outcome, from one known predictor."""
        fit, rows = self.fit, self.rows - level.row
        at_mean = level.draws + rows @ self.theta
        caveats = [
            combine_caveats(attached, crossing_caveats(fit, treatment, level.treatment))
            for treatment, attached in enumerate(fit.model.caveats_of(rows))
        ]
        if not fit.model.outcome.has_units:  # the average then depends on every slope, even at the centre
            caveats = [
                combine_caveats(attached, self._slope_caveats(treatment)) for treatment, attached in enumerate(caveats)
            ]
        cutpoints: dict[str | None, Floats] = {None: np.zeros(1)}
        if fit.model.network.categories:
            cutpoints = {name: draws.ravel()[fit.posterior.arms.kept] for name, draws in cutpoint_draws(fit).items()}
        averages = {name: np.full(at_mean.shape, np.nan) for name in cutpoints}
        for treatment, attached in enumerate(caveats):
            if NOT_ESTIMABLE not in attached:
                for name, cutpoint in cutpoints.items():
                    averages[name][treatment] = self.average(treatment, at_mean[treatment] - cutpoint)
        return Averages(averages, caveats)

    def _slope_caveats(self, treatment: int) -> Caveats:
        """Those of the treatment's slopes on the covariates that vary in this population."""
        adjustment = self.population.adjustment
        slopes = np.zeros((len(adjustment.unit), len(self.theta)))
        slopes[:, adjustment.columns] = adjustment.rows(np.diag(self.population.moments.sd), treatment, np.zeros(1))
        return join_caveats(*self.fit.model.caveats_of(slopes))


def combine_caveats(*groups: Caveats) -> Caveats:
    """Those of a result that is made of several others. `NOT_ESTIMABLE` stands alone."""
    joined = join_caveats(*groups)
    return (NOT_ESTIMABLE,) if NOT_ESTIMABLE in joined else joined


def _grouped(deviations: Floats) -> Spread:
    """Nodes for `deviations` (draws, points), which this sorts in place.

    They are the means of sorted groups, stretched to keep the variance: far fewer risks to work out, for no visible
    error.
    """
    count = deviations.shape[1]
    if count <= NODES:
        return Spread(deviations.T, np.full(count, 1 / count))
    # Groups are smaller in the tails, where the predictors lie further apart.
    edges = np.unique(np.round(count * np.sin(np.linspace(0, np.pi / 2, NODES + 1)) ** 2).astype(np.intp))
    sizes = np.diff(edges)
    deviations.sort(axis=1)
    nodes, weights = (np.add.reduceat(deviations, edges[:-1], axis=1) / sizes).T, sizes / count
    variances = np.einsum("dp,dp->d", deviations, deviations) / count
    nodes *= np.sqrt(variances / np.maximum(weights @ nodes**2, 1e-300))
    return Spread(np.ascontiguousarray(nodes), weights)


def population_outcomes(
    fit: Fitted, baseline: Floats | None = None, treatment: int = 0, category: str | None = None
) -> Outcomes:
    """In the target population. `baseline` has, for every draw, the link of `treatment`'s average outcome there."""
    population, model, kept = target_population(fit), fit.model, fit.posterior.arms.kept
    if population is None:
        raise InputError(
            "Under --adjust, absolute outcomes belong to a population: give --target or --target-study.",
            option="target",
        )
    predictor = Predictor(fit, population)
    if baseline is None:
        chosen = predictor.baseline(is_target=True)
    elif fit.spec.population.target_baseline:
        raise InputError("The baseline is given twice: leave out --target-baseline.", option="target_baseline")
    else:
        source = f"the stated average on {model.effect_names[treatment]}"
        chosen = PopulationBaseline(predictor.level_for(treatment, baseline[kept]), source)
    if chosen is None:
        raise InputError("The target population has no baseline: give --target-baseline.", option="target_baseline")
    averages = predictor.averages(chosen.level)
    category = category or next(iter(averages.draws))
    if category not in averages.draws:
        raise unknown("threshold", str(category), filter(None, averages.draws), "category")
    measure = f"risk of reaching {category}" if category else str(model.outcome.family.natural_scale)
    note = f"Outcomes are averages over the {population.name} population; the baseline is {chosen.source}."
    groups = {
        "effect": (model.effect_rows @ predictor.theta)[model.effect_rows.any(1)],
        "slope": predictor.theta[population.adjustment.columns],
        "baseline": chosen.level.draws[None],
    }
    inputs = {f"{group}[{number}]": draws for group, rows in groups.items() for number, draws in enumerate(rows, 1)}
    return Outcomes(
        model.effect_names, averages.draws[category], measure, tuple(averages.caveats), kept, (note,), inputs
    )
