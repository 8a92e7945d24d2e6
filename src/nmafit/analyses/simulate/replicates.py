"""Every competing model on each simulated network."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from nmafit.analyses.refits import NOT_CONVERGED, Failure
from nmafit.analyses.sensitivity.select.search import Space, forward, scorer_for
from nmafit.analyses.simulate.generate import generate
from nmafit.analyses.simulate.slopes import fitted_slopes
from nmafit.analyses.simulate.truth import Truth
from nmafit.data.network import Network
from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.batch import run_batch, task_seed
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.model.builder import Linear, Quantity
from nmafit.model.covariates.covariate import Covariate
from nmafit.notices import FROM_PRIOR, NOT_ESTIMABLE
from nmafit.results.untyped import Summary, contrast_cells, summary_cells
from nmafit.spec import Spec


class Search(NamedTuple):
    """Forward selection by DIC, as `nmafit select` runs it under this specification."""

    spec: Spec
    candidates: tuple[str, ...]
    levels: tuple[str, ...]


class Competitor(NamedTuple):
    spec: Spec
    search: Search | None = None
    """Run afresh on each network; the terms that it chooses join the model."""


class Estimate(NamedTuple):
    mean: float
    q025: float
    q975: float
    from_prior: bool


class Analysis(NamedTuple):
    estimates: dict[str, Estimate | None]
    """`None` is not estimable. A parameter that the model lacks is absent."""
    selected: tuple[str, ...]


Replicate = dict[str, Analysis | Failure]


def run_replicates(
    truth: Truth, competitors: Mapping[str, Competitor], count: int, ess: int, seed: int
) -> list[Replicate]:
    """A replicate's data depend on the truth, the seed and its number, and not on which models compete."""
    return run_batch(partial(_replicate, truth, competitors, ess, seed), range(count), "Simulating")


def _replicate(truth: Truth, competitors: Mapping[str, Competitor], ess: int, seed: int, index: int) -> Replicate:
    try:
        network = generate(truth, np.random.default_rng(task_seed(seed, f"data {index}")))
    except InputError as error:
        return dict.fromkeys(competitors, Failure(f"no data: {error}"))
    # Models that differ only in a search which chose nothing, or that share a search, share that work.
    run, done = {"ess": ess, "seed": task_seed(seed, f"fit {index}")}, dict[str, Any]()

    def once(work: Callable[..., Any], *what: Any) -> Any:
        if (key := repr(what)) not in done:
            try:
                done[key] = work(*what)
            except ConvergenceError:
                done[key] = Failure(NOT_CONVERGED)
            except InputError as error:
                done[key] = Failure(f"cannot be fitted: {error}")
        return done[key]

    def analyse(competitor: Competitor) -> Analysis | Failure:
        spec, search = competitor
        terms = once(partial(_selected, network), search._replace(spec=search.spec.replace(**run))) if search else []
        if isinstance(terms, Failure):
            return terms
        for level, name in terms:
            spec = spec.replace(**{level: (*spec.value_of(level), name)})
        found = once(partial(_estimates, truth, network), _centred(truth, spec).replace(**run))
        return found if isinstance(found, Failure) else Analysis(found, tuple(f"--{a} {b}" for a, b in terms))

    return {name: analyse(competitor) for name, competitor in competitors.items()}


def _selected(network: Network, search: Search) -> list[tuple[str, str]]:
    space = Space(network, *search)
    with threadpool_limits(1):
        path, _ = forward(scorer_for(space), len(space.terms))
    return [(space.terms[index].level, space.terms[index].covariate.name) for index in sorted(path[-1])]


def _centred(truth: Truth, spec: Spec) -> Spec:
    """A meta-regression must give its effects where the truth has them, whichever studies it uses."""
    network, options = truth.network, spec.regression
    for slope in (slope for slope in truth.slopes if slope.role == "regress"):
        name = slope.covariate
        is_regressed = name in map(network.column_name, options.regress) or (
            name in map(network.column_name, options.interact)
            and not Covariate(network, options, name).varies_within_arms
        )
        if is_regressed:
            others = {key: at for key, at in spec.regression.centre.items() if network.column_name(key) != name}
            spec = spec.replace(centre=others | {name: repr(slope.centre)})
    return spec


def _estimates(truth: Truth, network: Network, spec: Spec) -> dict[str, Estimate | None]:
    fit = fit_network(network, spec, progress=False)
    model = fit.model
    rows = np.array(list(truth.contrasts.values())) @ model.effect_rows
    summaries = dict(zip(truth.contrasts, contrast_cells(fit, rows), strict=True))
    quantities = {slope.name: fitted_slopes(model, slope.covariate, slope.role) for slope in truth.slopes}
    quantities["tau"] = [one for one in model.quantities if (one.group, one.name) == ("heterogeneity", "tau")]
    summaries |= {name: _summary(fit, own[0]) for name, own in quantities.items() if len(own) == 1}
    return {name: _estimate(summary) for name, summary in summaries.items()}


def _summary(fit: Fitted, quantity: Quantity) -> Summary:
    if isinstance(quantity.source, Linear):
        return contrast_cells(fit, quantity.source.over(len(fit.model.names)))[0]
    return summary_cells(fit.draws_of(quantity)[None])[0] | {"caveat": ""}


def _estimate(summary: Summary) -> Estimate | None:
    if summary["caveat"] == NOT_ESTIMABLE.label:
        return None
    return Estimate(summary["mean"], summary["q025"], summary["q975"], FROM_PRIOR.label in summary["caveat"])
