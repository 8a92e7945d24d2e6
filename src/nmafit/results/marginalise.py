"""A model's effects as a study would observe them: at its own covariates, and averaged over its own patients."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.fitting.fitted import Fitted
from nmafit.notices import Caveat
from nmafit.results.families.population.outcomes import Predictor, has_average_outcomes
from nmafit.results.families.population.populations import has_treatment_effects, populations

CONDITIONAL = Caveat(
    "conditional",
    "conditional, beside a marginal estimate",
    "the model's effect is for patients with the same covariates and the classical one averages over patients, so "
    "the two can differ without any conflict.",
)


def depends_on_covariates(fit: Fitted) -> bool:
    regression = fit.spec.regression
    return bool(regression.has_covariates or regression.baseline_risk or fit.spec.population.adjust)


def stays_conditional(fit: Fitted) -> bool:
    """Whether patients' covariates bend the effect, in a model whose outcome `as_observed` cannot average."""
    regression = fit.spec.regression
    by_patient = fit.spec.population.adjust or (fit.network.patients and (regression.within or regression.interact))
    return bool(by_patient) and not fit.model.outcome.has_units and not _can_average(fit)


def mean_predictors(fit: Fitted) -> Floats:
    """(arms, kept draws): each arm's predictor without its random effect."""
    problem, posterior = fit.model.problem, fit.posterior
    chain, draw = np.divmod(posterior.arms.kept, posterior.theta.shape[1])
    loading = 1 if problem.loading is None else 1 + problem.loading.at(posterior.phi[chain, draw].T)
    baselines = loading * posterior.arms.intercept.T[problem.study]
    return problem.offset[:, None] + problem.design @ posterior.theta[chain, draw].T + baselines


def as_observed(fit: Fitted, predictors: Floats) -> Floats:
    """Given (arms, kept draws) at each arm's mean covariates, the link of its average outcome, less the offset."""
    network, predictors = fit.model.network, predictors.copy()
    if _can_average(fit):
        for population in populations(fit):
            if population.study is not None and network.kinds[population.study] != "contrast":
                predictor = Predictor(fit, population)
                for arm in network.arms_of(population.study):
                    predictors[arm] = predictor.link.forward(predictor.average(network.treatment[arm], predictors[arm]))
    return predictors - fit.model.problem.offset[:, None]


def _can_average(fit: Fitted) -> bool:
    """Whether the model knows each arm's covariates, and has a curved link to average over them."""
    if not fit.spec.population.adjust or fit.model.outcome.has_units:
        return False
    return has_average_outcomes(fit) and has_treatment_effects(fit)
