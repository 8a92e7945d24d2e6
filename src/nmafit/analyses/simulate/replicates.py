"""Every competing model on each simulated network."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from nmafit.analyses.refits import FailedRefit
from nmafit.analyses.sensitivity.select.search import forward, scorer_for
from nmafit.analyses.sensitivity.select.space import Space
from nmafit.analyses.simulate.generate import generate
from nmafit.analyses.simulate.slopes import fitted_slopes
from nmafit.analyses.simulate.truth import TAU, Truth, find_quantity
from nmafit.data.network import Network
from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.batch import run_batch, task_seed
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.model.builder import Linear, Quantity
from nmafit.model.covariates.covariate import Covariate
from nmafit.results.estimate import Estimate, summarise, summarise_contrasts
from nmafit.spec import Spec

Outcome = TypeVar("Outcome")


class Search(NamedTuple):
    """Forward selection by DIC, as `nmafit select` runs it under this specification."""

    spec: Spec
    candidates: tuple[str, ...]
    levels: tuple[str, ...]


class Competitor(NamedTuple):
    spec: Spec
    search: Search | None = None
    """Run afresh on each network; the terms that it chooses join the model."""


class ModelResult(NamedTuple):
    """What one model gave on one simulated network."""

    estimates: dict[str, Estimate]
    """By parameter. One that the model lacks is absent."""
    selected: tuple[str, ...]
    """The terms that its search chose, as flags."""


Replicate = dict[str, ModelResult | FailedRefit]
"""By the model's name."""


def run_replicates(
    truth: Truth, competitors: Mapping[str, Competitor], count: int, ess: int, seed: int
) -> list[Replicate]:
    """A replicate's data depend on the truth, the seed and its number, and not on which models compete."""
    return run_batch(partial(_replicate, truth, competitors, ess, seed), range(count), "Simulating")


def _replicate(truth: Truth, competitors: Mapping[str, Competitor], ess: int, seed: int, index: int) -> Replicate:
    """Simulates the network numbered `index`, and fits every competitor to it."""
    try:
        network = generate(truth, np.random.default_rng(task_seed(seed, f"data {index}")))
    except InputError as error:
        return dict.fromkeys(competitors, FailedRefit(f"no data: {error}"))
    running = {"ess": ess, "seed": task_seed(seed, f"fit {index}")}
    done: dict[str, Any] = {}

    def once(work: Callable[[Any], Outcome], task: Search | Spec) -> Outcome | FailedRefit:
        """Models that share a search, or that differ only in a search which chose nothing, share that work."""
        key = repr(task)
        if key not in done:
            try:
                done[key] = work(task)
            except (ConvergenceError, InputError) as error:
                done[key] = FailedRefit.of(error)
        return done[key]

    def analyse(competitor: Competitor) -> ModelResult | FailedRefit:
        (spec, search), selected = competitor, []
        if search:
            terms = once(partial(_selected, network), search._replace(spec=search.spec.replace(**running)))
            if isinstance(terms, FailedRefit):
                return terms
            for level, name in terms:
                spec = spec.replace(**{level: (*spec.value_of(level), name)})
                selected.append(f"--{level} {name}")
        estimates = once(partial(_estimates, truth, network), _centred(truth, spec).replace(**running))
        return estimates if isinstance(estimates, FailedRefit) else ModelResult(estimates, tuple(selected))

    return {name: analyse(competitor) for name, competitor in competitors.items()}


def _selected(network: Network, search: Search) -> list[tuple[str, str]]:
    """The level and covariate of each term chosen."""
    space = Space(network, *search)
    with threadpool_limits(1):
        path, _ = forward(scorer_for(space), len(space.terms))
    return [(space.terms[index].level, space.terms[index].covariate.name) for index in sorted(path[-1])]


def _centred(truth: Truth, spec: Spec) -> Spec:
    """A meta-regression must give its effects where the truth has them, whichever studies it uses."""
    network, options = truth.network, spec.regression
    for slope in truth.slopes:
        if slope.role != "regress":
            continue
        name = slope.covariate
        is_regressed = name in map(network.column_name, options.regress) or (
            name in map(network.column_name, options.interact)
            and not Covariate(network, options, name).varies_within_arms
        )
        if is_regressed:
            others = {key: at for key, at in spec.regression.centre.items() if network.column_name(key) != name}
            spec = spec.replace(centre=others | {name: repr(slope.centre)})
    return spec


def _estimates(truth: Truth, network: Network, spec: Spec) -> dict[str, Estimate]:
    """Of each parameter of the truth that this model has."""
    fit = fit_network(network, spec, progress=False)
    rows = np.array(list(truth.contrasts.values())) @ fit.model.effect_rows
    estimates = dict(zip(truth.contrasts, summarise_contrasts(fit, rows), strict=True))
    for slope in truth.slopes:
        quantities = fitted_slopes(fit.model, slope.covariate, slope.role)
        if len(quantities) == 1:
            estimates[slope.name] = _estimate(fit, quantities[0])
    if tau := find_quantity(fit, "heterogeneity", TAU):
        estimates[TAU] = _estimate(fit, tau)
    return estimates


def _estimate(fit: Fitted, quantity: Quantity) -> Estimate:
    if isinstance(quantity.source, Linear):
        return summarise_contrasts(fit, quantity.source.over(len(fit.model.names)))[0]
    return summarise(fit.draws_of(quantity)[None])[0]
